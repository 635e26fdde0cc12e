"""A cassette's YAML as plain data, an item at a time. Importing this is slow."""

import io
from collections.abc import Iterator
from typing import Any

import yaml
from yaml.composer import Composer
from yaml.constructor import SafeConstructor
from yaml.cyaml import CParser  # type: ignore[attr-defined]
from yaml.resolver import Resolver

from cache_harness.core.errors import UserError
from cache_harness.core.yaml_parsing import MAX_YAML_VALUES

MAX_DEPTH = 200
_CHARACTERS_PER_VALUE = 100  # so that aliases of one long text count as well


class _Loader(Composer, CParser, SafeConstructor, Resolver):
    """The C parser under Python's composer: the C composer would overflow the stack on deep nesting."""

    def __init__(self, data: bytes) -> None:
        CParser.__init__(self, io.BytesIO(data))
        Composer.__init__(self)
        SafeConstructor.__init__(self)
        Resolver.__init__(self)
        self.line = 1
        self._depth = self._values = self._aliased_values = 0
        self._anchored_values: dict[str, int] = {}

    def compose_node(self, parent: Any, index: Any) -> Any:
        event: Any = self.peek_event()
        values_before = self._values
        if isinstance(event, yaml.AliasEvent) and event.anchor in self.anchors:
            # An anchor has no size until it ends, so an alias within it would expand for ever.
            values = self._anchored_values.get(event.anchor, MAX_YAML_VALUES + 1)
            self._values += values
            self._aliased_values += values
            if self._aliased_values > MAX_YAML_VALUES:
                cause = f"the YAML's aliases expand to over {MAX_YAML_VALUES:,} values"
                raise UserError(cause, fix="Use fewer nested aliases.")
            return super().compose_node(parent, index)
        self._values += 1 + len(getattr(event, "value", "")) // _CHARACTERS_PER_VALUE
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise UserError(f"the YAML is nested over {MAX_DEPTH} deep", fix="Remove that interaction.")
        node = super().compose_node(parent, index)
        self._depth -= 1
        if event.anchor:
            self._anchored_values[event.anchor] = self._values - values_before
        return node

    def items(self) -> Iterator[tuple[str, int, Any]]:
        while self.check_event():
            if isinstance(self.get_event(), yaml.DocumentStartEvent):
                self.anchors = {}
                if not isinstance(self.get_event(), yaml.MappingStartEvent):
                    raise UserError("this is not a cassette", fix="A cassette starts with `interactions:`.")
                while not self.check_event(yaml.MappingEndEvent):
                    yield from self._items_of(str(self._value()))

    def _items_of(self, key: str) -> Iterator[tuple[str, int, Any]]:
        if not self.check_event(yaml.SequenceStartEvent):
            self._value()
            return
        self.get_event()
        while not self.check_event(yaml.SequenceEndEvent):
            value = self._value()
            yield key, self.line, value
        self.get_event()

    def _value(self) -> Any:
        event: Any = self.peek_event()
        self.line = event.start_mark.line + 1
        return self.construct_document(self.compose_node(None, None))


def _python_data(loader: _Loader, kind: str, node: Any) -> Any:
    """Nothing is imported or called. An object, such as a BytesIO, stands for the first value that it was made of."""
    if isinstance(node, yaml.ScalarNode):
        return loader.construct_yaml_binary(node) if kind == "bytes" else node.value
    data: Any
    if isinstance(node, yaml.SequenceNode):
        data = loader.construct_sequence(node, deep=True)
    else:
        data = loader.construct_mapping(node, deep=True)
    if not kind.startswith(("object/new:", "object/apply:")):
        return data
    if isinstance(data, dict):
        data = data.get("dictitems") or data.get("args") or data.get("state")
    return data[0] if isinstance(data, list) and data else data


_Loader.add_multi_constructor("tag:yaml.org,2002:python/", _python_data)
for _tag in ("timestamp", "value"):  # a date, or `=`, is text in JSON
    _Loader.add_constructor(f"tag:yaml.org,2002:{_tag}", lambda _, node: node.value)


def listed_items(data: bytes, file: str) -> Iterator[tuple[str, int, Any] | UserError]:
    """Each item of each top-level list, after the list's key and its own line. An error is the last thing given."""
    loader, fix = _Loader(data), "Mend the YAML, or record the cassette again."
    try:
        yield from loader.items()
    except UserError as error:
        yield UserError(error.cause, file=file, line=loader.line, fix=error.fix)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else loader.line
        yield UserError(f"not valid YAML: {error.problem}", file=file, line=line, fix=fix)
    except yaml.reader.ReaderError as error:
        line = data.count(b"\n", 0, error.position) + 1
        yield UserError(f"not valid YAML: {error.reason}", file=file, line=line, fix=fix)
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError):  # these would quote the value
        yield UserError("not valid YAML: a value does not fit its tag", file=file, line=loader.line, fix=fix)
