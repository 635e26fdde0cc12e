"""Token counts in a provider's usage object, checked as they are read."""

import re
from typing import Any

from cache_harness.core.errors import UserError
from cache_harness.core.messages import Json

_MAX_TOKENS = 10**12  # so that sums and prices cannot overflow
_FIX = "Log the `usage` object as the provider sent it."


def count(usage: Json, *paths: str) -> int:
    """The first count other than zero at one of the dotted `paths`. One that is absent or null is zero."""
    for path in paths:
        value: Any = usage
        for key in path.split("."):
            if not isinstance(value, dict):
                raise UserError(f"the usage's `{path}` is not inside an object", fix=_FIX)
            value = value.get(key)
            if value is None:
                break
        else:
            # Data frames export 1700 as 1700.0, and BigQuery as "1700".
            if type(value) is not int and (found := re.fullmatch(r"(\d{1,12})(?:\.0)?", str(value))):
                value = int(found[1])
            if type(value) is not int or not 0 <= value <= _MAX_TOKENS:
                raise UserError(f"the usage's `{path}` is not a whole number of tokens: {value!r:.40}", fix=_FIX)
            if value:
                return value
    return 0


def entries(usage: Json, key: str) -> list[Json]:
    found = usage.get(key) or []
    if not isinstance(found, list) or not all(isinstance(entry, dict) for entry in found):
        raise UserError(f"the usage's `{key}` is not a list of objects", fix=_FIX)
    return found
