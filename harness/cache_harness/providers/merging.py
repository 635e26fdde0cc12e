"""The steps that the stream readers share."""

from collections.abc import Callable, Iterable
from contextlib import suppress

from cache_harness.core.messages import Json
from cache_harness.providers.blocks import SHAPE_ERRORS


def merged(events: Iterable[Json], merge: Callable[[Json, Json], None]) -> Json:
    """The response that `merge` builds, event by event. An event of the wrong shape loses only itself."""
    response: Json = {}
    for event in events:
        with suppress(*SHAPE_ERRORS):
            merge(response, event)
    return response


def stated(fields: Json | None) -> Json:
    """A null in a later event does not take back what an earlier one said."""
    return {key: value for key, value in (fields or {}).items() if value is not None}


def append_text(target: Json, key: str, text: str) -> None:
    target[key] = (target.get(key) or "") + text
