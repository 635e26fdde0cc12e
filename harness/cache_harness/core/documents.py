"""Typed values from the YAML and JSON that people edit, with the line of whatever is wrong."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, SequenceNode

from cache_harness.core.errors import UserError
from cache_harness.core.files import read_text

T = TypeVar("T")
Key = str | int

MAX_YAML_VALUES = 1_000_000


@dataclass(frozen=True)
class Document:
    """A parsed file that can still say where each value stands."""

    file: Path
    text: str
    data: Any
    first_line: int = 1

    def convert(self, kind: type[T], fix: str, at: Sequence[Key] = ()) -> T:
        """Validate the value at `at` (by default the whole document) as a `kind`."""
        value = self.data
        for key in at:
            value = value[key]
        try:
            return msgspec.convert(value, kind)
        except msgspec.ValidationError as error:
            cause, _, place = str(error).partition(" - at ")
            keys: list[Key] = [name or int(index) for name, index in re.findall(r"\.(\w+)|\[(\d+)\]", place)]
            keys += re.findall(r"unknown field `(.*)`", cause)
            where = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in (*at, *keys))
            cause = cause[0].lower() + cause[1:] + (f" at `{where.lstrip('.')}`" if where else "")
            raise self.error(cause, fix, at=(*at, *keys)) from None

    def error(self, cause: str, fix: str, at: Sequence[Key] = ()) -> UserError:
        return UserError(cause, file=self.file, line=self.line_of(at), fix=fix)

    def line_of(self, keys: Sequence[Key]) -> int:
        """The line of the deepest of `keys` that exists. JSON is YAML too, so one parser serves."""
        line = 0
        try:
            node = YAML(typ="safe", pure=True).compose(self.text.replace("\t", " "))  # JSON may hold tabs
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
        return Document(file, text, json.loads(text))
    except json.JSONDecodeError as error:
        fix = f"Correct the JSON at column {error.colno}."
        raise UserError(f"not valid JSON: {error.msg}", file=file, line=error.lineno, fix=fix) from None
    except (RecursionError, ValueError):
        raise UserError("a value is nested too deeply or too long", file=file, line=1) from None


def read_yaml(file: Path) -> Document:
    return parse_yaml(read_text(file), file)


def parse_yaml(text: str, file: Path, first_line: int = 1) -> Document:
    yaml = YAML(typ="safe", pure=True)
    # A date typed as a prompt or an argument is text, as it would be in JSON.
    yaml.constructor.yaml_constructors = {
        **yaml.constructor.yaml_constructors,
        "tag:yaml.org,2002:timestamp": lambda _, node: node.value,
    }
    fix = "Correct the YAML. Quote text that holds `: ` or starts with a symbol, and indent with spaces."
    try:
        root = yaml.compose(text)
        if root is not None and _expanded_size(root, {}) > MAX_YAML_VALUES:
            cause = f"with its aliases expanded, the YAML has over {MAX_YAML_VALUES:,} values"
            raise UserError(cause, file=file, line=first_line, fix="Use fewer nested aliases.")
        data = None if root is None else yaml.constructor.construct_document(root)
    except MarkedYAMLError as error:
        line = first_line + (error.problem_mark.line if error.problem_mark else 0)
        raise UserError(f"not valid YAML: {error.problem}", file=file, line=line, fix=fix) from None
    except RecursionError:
        cause = "the YAML is nested too deeply, or an alias holds itself"
        raise UserError(cause, file=file, line=first_line, fix="Flatten it.") from None
    except (YAMLError, ValueError, TypeError, LookupError, AssertionError) as error:
        line = first_line + text.count("\n", 0, getattr(error, "position", 0))
        cause = str(error).partition("\n")[0]
        raise UserError(f"not valid YAML: {cause}", file=file, line=line, fix=fix) from None
    return Document(file, text, data, first_line)


def _expanded_size(node: Node, sizes: dict[int, int]) -> int:
    if id(node) not in sizes:
        children = node.value if isinstance(node, SequenceNode) else []
        if isinstance(node, MappingNode):
            children = [child for pair in node.value for child in pair]
        sizes[id(node)] = 1 + sum(_expanded_size(child, sizes) for child in children)
    return sizes[id(node)]
