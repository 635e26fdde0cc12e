"""Takes out of calls what differs from run to run, so that a baseline can hold them."""

import re
from collections.abc import Callable, Mapping
from typing import Any

import msgspec

from cache_harness.core.call import Call, split_body

_CONTENT_FIELDS = (
    *("tools", "system", "systemInstruction", "system_instruction", "instructions"),
    *("messages", "input", "contents"),
)
_DAY, _MONTH = "(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*", "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]*"
_UNSTEADY = re.compile(
    rf"""
      [0-9a-f]{{8}}(?:-[0-9a-f]{{4}}){{3}}-[0-9a-f]{{12}}
    | \d{{4}}[-/]\d\d[-/]\d\d(?:[T ]\d\d[:-]\d\d[\d:.-]*Z?)?
    | \b(?:{_DAY},?\ )?(?:{_MONTH}\ +\d\d?,?|\d\d?\ {_MONTH})\ \d{{4}}
    | \b\d\d?:\d\d:\d\d\b
    | (?<![a-zA-Z0-9])[0-9a-f]{{6,}}(?![a-zA-Z0-9])   # hashes, short ids and epoch times
    | (?<![\w.])\d+\.\d+(?:e-?\d+)?(?![.\d])          # durations
    """,
    re.VERBOSE,
)


def steadier(places: Mapping[str, str]) -> Callable[[str], str]:
    """Replaces each of `places` by its name, and numbers the ids and times in the order that they first appear.

    Texts that differed still differ, so no break is hidden.
    """
    numbers: dict[str, int] = {}

    def steady(text: str) -> str:
        for name, place in sorted(places.items(), key=lambda item: -len(item[1])):
            text = text.replace(place, f"/{name}")
        return _UNSTEADY.sub(lambda found: str(numbers.setdefault(found[0], 100_000 + len(numbers))), text)

    return steady


def with_content_changed(call: Call, change: Callable[[Any], Any]) -> Call:
    """`change` is given each tool and message, and the response."""
    assert call.body is not None
    fields = {name: msgspec.json.decode(call.body[name]) for name in _CONTENT_FIELDS if name in call.body}
    content = {name: list(map(change, v)) if isinstance(v, list) else change(v) for name, v in fields.items()}
    return msgspec.structs.replace(call, body=call.body | split_body(content), response=change(call.response))
