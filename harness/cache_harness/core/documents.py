"""Typed values from the YAML and JSON that people edit, with the line of whatever is wrong."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from operator import getitem
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import msgspec.inspect
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, SequenceNode

from cache_harness.core.errors import UserError
from cache_harness.core.files import read_text, without_half_characters
from cache_harness.core.spellings import as_meant
from cache_harness.core.yaml_parsing import MAX_DEPTH, TOO_DEEP, RefusedYamlError, compose, construct

T = TypeVar("T")
Key = str | int

# What helps with a value of the wrong type, by the way msgspec words it.
_HINTS = {
    r"Expected `str[^`]*`, got `(?:object|array)`": "Put the text in quotes.",
    r"Expected `int[^`]*`, got `(?:str|float)`": "Write a whole number in digits, such as 2000.",
    r"Expected `float[^`]*`(?:, got `str`| <= 1.0)": "Write a number such as 0.9.",
    r"Expected `object[^`]*`, got `str`": "Write `key: value`, with a blank after the colon.",
}


@dataclass(frozen=True)
class Document:
    """A parsed file that can still say where each value stands."""

    file: Path
    text: str
    data: Any
    first_line: int = 1
    typed: Any = None  # of YAML: `data` with its numbers and booleans as text

    def convert(self, kind: type[T], fix: str, at: Sequence[Key] = ()) -> T:
        """Validate the value at `at` (by default the whole document) as a `kind`."""
        value = _value_at(self.data, at)
        if self.typed is not None:
            value = as_meant(value, _value_at(self.typed, at), msgspec.inspect.type_info(kind))
        try:
            return msgspec.convert(value, kind)
        except msgspec.ValidationError as error:
            cause, _, place = str(error).partition(" - at ")
        keys = [*at, *(name or int(index) for name, index in re.findall(r"\.(\w+)|\[(\d+)\]", place.split("...")[0]))]
        keys += re.findall(r"unknown field `(.*)`", cause)
        hints = [hint for pattern, hint in _HINTS.items() if re.match(pattern, cause)]
        found = _value_at(self.typed or self.data, keys) if cause.startswith("Expected") else None
        where = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in keys).lstrip(".")
        cause = cause[0].lower() + cause[1:] + (f" at `{where}`" if where else "")
        cause += f": {found[:60]!r}" if isinstance(found, str) else ""
        raise self.error(cause, " ".join([*hints, fix]), at=keys)

    def error(self, cause: str, fix: str, at: Sequence[Key] = ()) -> UserError:
        return UserError(cause, file=self.file, line=self.line_of(at), fix=fix)

    def line_of(self, keys: Sequence[Key]) -> int:
        """The line of the deepest of `keys` that exists. JSON is YAML too, so one parser serves."""
        line = 0
        try:
            node = compose(self.text)
        except YAMLError:
            node = None
        for key in keys:
            if isinstance(node, SequenceNode) and isinstance(key, int) and key < len(node.value):
                named = node = node.value[key]
            elif isinstance(node, MappingNode) and (pairs := [p for p in node.value if p[0].value == key]):
                named, node = pairs[0]
            else:
                break
            line = named.start_mark.line
        return self.first_line + line


def read_json(file: Path) -> Document:
    text = read_text(file)
    try:
        data = json.loads(text, parse_constant=lambda _: None)  # Python writes NaN, which JSON lacks
        data = json.loads(without_half_characters(json.dumps(data, ensure_ascii=False)))
    except json.JSONDecodeError as error:
        fix = f"Correct the JSON at column {error.colno}."
        raise UserError(f"not valid JSON: {error.msg}", file=file, line=error.lineno, fix=fix) from None
    except (RecursionError, ValueError):
        raise UserError("a value is nested too deeply or too long", file=file, line=1, fix="Remove it.") from None
    return _shallow(Document(file, text, data))


def read_yaml(file: Path) -> Document:
    return parse_yaml(read_text(file), file)


def parse_yaml(text: str, file: Path, first_line: int = 1) -> Document:
    fix = (
        "Correct the YAML. Put text in straight single quotes if it holds `: ` or a backslash, or starts with a symbol."
    )
    try:
        root = compose(text)
        data, typed = (None, None) if root is None else (construct(root), construct(root, as_text=True))
    except MarkedYAMLError as error:
        cause = f"not valid YAML: {error.problem}"
        if isinstance(error, RefusedYamlError):
            cause, fix = error.problem, error.note
        line = first_line + (error.problem_mark.line if error.problem_mark else 0)
        raise UserError(cause, file=file, line=line, fix=fix) from None
    except RecursionError:
        cause = "the YAML is nested too deeply, or an alias holds itself"
        raise UserError(cause, file=file, line=first_line, fix="Flatten it.") from None
    except (YAMLError, ValueError, TypeError, LookupError, OverflowError, AssertionError) as error:
        line = first_line + text.count("\n", 0, getattr(error, "position", 0))
        cause = str(error).partition("\n")[0]
        raise UserError(f"not valid YAML: {cause}", file=file, line=line, fix=fix) from None
    return _shallow(Document(file, text, data, first_line, typed))


def _shallow(document: Document) -> Document:
    """What is refused here can overflow no stack later."""
    level = [document.data]
    for _ in range(MAX_DEPTH + 1):
        inner = (each.values() if isinstance(each, dict) else each for each in level if isinstance(each, dict | list))
        level = [value for values in inner for value in values]
    if level:
        raise UserError(TOO_DEEP, file=document.file, line=document.first_line, fix="Flatten them.")
    return document


def _value_at(value: Any, keys: Sequence[Key]) -> Any:
    try:
        return reduce(getitem, keys, value)
    except (LookupError, TypeError):
        return None
