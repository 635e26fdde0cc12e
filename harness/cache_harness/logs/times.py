"""Times as logs spell them."""

import re
import warnings
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from cache_harness.core.errors import UserError

_LATEST_SECONDS = 1e11  # the year 5138: a larger number is in milliseconds or less
_FIX = "Use ISO 8601, such as 2027-01-31T09:30:00Z, or seconds since the epoch."


def read_time(value: Any) -> float | None:
    """Seconds since the epoch. A time with no zone is taken as UTC."""
    if value is None or value == "":
        return None
    text = str(value).strip()
    if re.fullmatch(r"\d{1,19}(?:\.\d+)?(?:[eE]\+?\d\d?)?", text) and not re.fullmatch(r"20\d{12}", text):
        seconds = next(
            (float(text) / unit for unit in (1, 1e3, 1e6, 1e9) if float(text) / unit < _LATEST_SECONDS), None
        )
        if seconds is not None:
            return seconds
    elif isinstance(value, str) and len(text) <= 100:
        with suppress(ValueError, OverflowError):
            time = _parsed(text)
            return time.replace(tzinfo=time.tzinfo or UTC).timestamp()
    raise UserError(f"{text[:60]!r} is not a time", fix=_FIX)


def _parsed(text: str) -> datetime:
    with suppress(ValueError):
        return datetime.fromisoformat(text)
    from dateutil import parser

    if (found := re.match(r"(\d\d?)[/.-](\d\d?)[/.-]\d\d", text)) and len(
        {int(found[1]), int(found[2])} - {*range(13, 32)}
    ) == 2:
        raise UserError(f"{text!r} could have the day or the month first", fix=_FIX)
    # Apache puts a colon after the date; Go and JavaScript repeat the zone; `GMT+0100` means an hour ahead.
    text = re.sub(r"(?<=/\d{4}):", " ", text.strip("[]"))
    text = re.sub(r"(?:GMT|UTC)(?=[+-]\d)|(?<=[+-]\d{4}) .*|\[.*", "", text)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        try:
            # What differs between two defaults was not in the text.
            first, second = (
                parser.parse(text, default=datetime(year, year - 2000, year - 2000)) for year in (2001, 2002)
            )
        except parser.UnknownTimezoneWarning:
            raise UserError(f"the zone in {text!r} could mean several", fix=_FIX) from None
    if first != second:
        raise UserError(f"{text!r} has no whole date", fix=_FIX)
    return first
