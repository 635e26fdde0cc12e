"""Times as logs spell them."""

from datetime import UTC, datetime
from typing import Any

from cache_harness.core.errors import UserError


def read_time(value: Any) -> float | None:
    """Seconds since the epoch. A time with no zone is taken as UTC."""
    if value is None or isinstance(value, int | float):
        return value
    try:
        time = datetime.fromisoformat(value)
    except (TypeError, ValueError):
        raise UserError(f"{value!r} is not a time", fix="Use ISO 8601 or seconds since the epoch.") from None
    return time.replace(tzinfo=time.tzinfo or UTC).timestamp()
