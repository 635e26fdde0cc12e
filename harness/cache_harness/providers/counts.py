"""Token counts in a provider's usage object, checked as they are read."""

from typing import Any

from cache_harness.core.errors import UserError
from cache_harness.core.messages import Json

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
            if type(value) is not int or value < 0:
                raise UserError(f"the usage's `{path}` is not a whole number of tokens: {value!r:.40}", fix=_FIX)
            if value:
                return value
    return 0


def entries(usage: Json, key: str) -> list[Json]:
    found = usage.get(key) or []
    if not isinstance(found, list) or not all(isinstance(entry, dict) for entry in found):
        raise UserError(f"the usage's `{key}` is not a list of objects", fix=_FIX)
    return found
