"""YAML as people type it, to the values that JSON has."""

import re
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode
from ruamel.yaml.scanner import Scanner

from cache_harness.core.files import without_half_characters

MAX_YAML_VALUES = 1_000_000
MAX_DEPTH = 100
TOO_DEEP = f"values are nested over {MAX_DEPTH} deep"

_CHARACTERS_PER_VALUE = 100  # so that aliases of one long text count as well
_TAG = "tag:yaml.org,2002:"
_LINE_OPENING = re.compile(r"(?m)^[ \xa0-]*(?:[\w-]+:[ \xa0]*)?")


class _Scanner(Scanner):
    """YAML allows a tab anywhere but in the indentation, and ruamel allows one nowhere."""

    def scan_to_next_token(self) -> None:
        if self.flow_level > MAX_DEPTH:  # scanning slows with each open bracket
            raise _refusal(TOO_DEEP, "Flatten them.", self.reader.get_mark())
        super().scan_to_next_token()
        while self.reader.peek() == "\t":
            tab, is_indentation = self.reader.get_mark(), self.allow_simple_key and not self.flow_level
            self._blanks()
            if is_indentation and self.reader.peek() not in "#\n\0":
                raise _refusal("the line is indented with a tab", "Indent with spaces.", tab)
            super().scan_to_next_token()

    def scan_plain_spaces(self, indent: Any, start_mark: Any) -> Any:
        blanks = self._blanks()
        if blanks == " " and re.fullmatch(r"#\d", self.reader.prefix(2)):  # as in `Fix bug #12`
            fix = "Put the text in quotes, or a blank after the `#` of a comment."
            raise _refusal("a `#` would cut the text short", fix, self.reader.get_mark())
        if blanks and self.reader.peek() != "\n":
            return [blanks]
        return super().scan_plain_spaces(indent, start_mark)

    def _blanks(self) -> str:
        blanks = ""
        while self.reader.peek() in " \t":
            blanks += self.reader.peek()
            self.reader.forward()
        return blanks


def compose(text: str) -> Node | None:
    """The one document that is not empty. Text copied from a web page is laid out with non-breaking spaces."""
    yaml = YAML(typ="safe", pure=True)
    yaml.Scanner = _Scanner
    yaml.composer.warn_double_anchors = False
    text = _LINE_OPENING.sub(lambda opening: opening[0].replace("\xa0", " "), text)
    roots: list[Node] = [root for root in yaml.compose_all(text) if root.value != ""]
    if len(roots) > 1:
        raise _refusal("a second document starts here", "Give it a file of its own.", roots[1].start_mark)
    return roots[0] if roots else None


def construct(root: Node, as_text: bool = False) -> Any:
    """With `as_text`, numbers and booleans stay as they were typed. Keys and dates always do."""
    if _expanded_size(root, {}) > MAX_YAML_VALUES:
        cause = f"with its aliases expanded, the YAML has over {MAX_YAML_VALUES:,} values"
        raise _refusal(cause, "Use fewer nested aliases.", root.start_mark)
    constructor = YAML(typ="safe", pure=True).constructor
    kept, texts = ["null", "seq", "map"], ["str", "timestamp", "value", "merge"]
    (texts if as_text else kept).extend(["bool", "int", "float"])
    constructor.yaml_constructors = {
        None: constructor.yaml_constructors[None],
        **{_TAG + name: constructor.yaml_constructors[_TAG + name] for name in kept},
        **{_TAG + name: lambda self, node: without_half_characters(self.construct_scalar(node)) for name in texts},
    }
    return constructor.construct_document(root)


def _expanded_size(node: Node, sizes: dict[int, int]) -> int:
    if isinstance(node, ScalarNode):
        if node.anchor and id(node) not in sizes:
            _require_alias(node)
            sizes[id(node)] = 0  # so that the text is not searched again for each alias
        return 1 + len(node.value) // _CHARACTERS_PER_VALUE
    if id(node) not in sizes:
        children = node.value
        if isinstance(node, MappingNode):
            children = [child for key, value in node.value for child in (_text_key(key, value), value)]
        sizes[id(node)] = 1 + sum(_expanded_size(child, sizes) for child in children)
    return sizes[id(node)]


def _require_alias(node: ScalarNode) -> None:
    """Text that starts with `&word` would lose that word."""
    if node.tag == f"{_TAG}str" and not node.style and f"*{node.anchor}" not in node.start_mark.buffer:
        raise _refusal(f"`&{node.anchor[:60]}` is read as an anchor", "Put the text in quotes.", node.start_mark)


def _text_key(key: Node, value: Node) -> Node:
    fix = "Quote text that holds a comma or braces, and write a number with no comma."
    if not isinstance(key, ScalarNode):
        raise _refusal("a key is not text", fix, key.start_mark)
    after_key = key.end_mark.buffer[key.end_mark.pointer : value.start_mark.pointer + 1]
    if (
        value.value == "" and value.tag == f"{_TAG}null" and not value.anchor and ":" not in after_key
    ):  # as in `{total: 2,000}`
        raise _refusal(f"{key.value[:60]!r} is read as a key with no value", fix, key.start_mark)
    if key.tag != f"{_TAG}merge":
        key.tag = f"{_TAG}str"
    return key


class RefusedYamlError(MarkedYAMLError):
    """Its `note` is the fix."""


def _refusal(cause: str, fix: str, mark: Any) -> RefusedYamlError:
    return RefusedYamlError(problem=cause, problem_mark=mark, note=fix)
