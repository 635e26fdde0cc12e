"""Turns the text of a source file into the symbols it defines and the names it uses."""

import functools
import re
from collections.abc import Iterator, Mapping
from importlib import import_module
from typing import TYPE_CHECKING

from msgspec import Struct

from cache_harness.compiler.repo_map.languages import Language, language_of

if TYPE_CHECKING:
    from tree_sitter import Node, Parser, Query

_MAX_SIGNATURE_CHARACTERS = 240
_MINIFIED_BYTES_PER_LINE = 500
_KINDS = ("scope", "extension", "symbol")
_WORD = re.compile(r"[\w$]+")
_LAST_NAME = re.compile(r"([\w$#]+)\W*$")
_TYPE_ARGUMENTS = re.compile(r"(?<=\w)[<\[].*", re.DOTALL)
_BRACKET_PADDING = re.compile(r"(?<=[(\[<])\n|,?\n(?=[)\]>])")

_Captures = dict[str, list["Node"]]


class Symbol(Struct, eq=False):
    path: str
    name: str
    signature: str
    parent: "Symbol | None"
    owner: str  # the type it is a member of, if any
    kind: str
    uses: set[str]  # a name after a dot keeps the dot


class Outline(Struct):
    path: str
    symbols: list[Symbol] = []  # in the file's order
    uses: set[str] = set()  # by its symbols and outside them
    imports: set[str] = set()  # every word of its imports


def parse_files(sources: Mapping[str, bytes]) -> list[Outline]:
    return [_parse(path, source) for path, source in sources.items()]


def _parse(path: str, source: bytes) -> Outline:
    from tree_sitter import QueryCursor

    outline = Outline(path)
    if b"\0" in source or ".min." in path or len(source) > _MINIFIED_BYTES_PER_LINE * (source.count(b"\n") + 1):
        return outline
    parser, query = _load(language_of(path))
    definitions: dict[int, _Captures] = {}
    uses = []
    for _, found in QueryCursor(query).matches(parser.parse(source).root_node):
        if nodes := found.get("member"):
            uses.append((nodes[0].start_byte, "." + _text(nodes[0])))
        elif nodes := found.get("use"):
            uses.append((nodes[0].start_byte, _text(nodes[0])))
        elif nodes := found.get("import"):
            outline.imports.update(_WORD.findall(_text(nodes[0]).replace("-", "_")))
        else:
            start = found["name"][0].start_byte
            definitions[start] = max(definitions.get(start, found), found, key=_signature_end_if_known)
    spans = list(_symbols(path, source, [definitions[start] for start in sorted(definitions)]))
    outline.symbols = [symbol for symbol, _, _ in spans]
    # Some grammars give a type's own name the same node type as its uses.
    _assign_uses(outline, spans, sorted(use for use in uses if use[0] not in definitions))
    return outline


@functools.cache
def _load(language: Language) -> tuple["Parser", "Query"]:
    import tree_sitter

    module, function = language.grammar.split(":")
    grammar = tree_sitter.Language(getattr(import_module(module), function)())
    return tree_sitter.Parser(grammar), tree_sitter.Query(grammar, language.query)


def _text(node: "Node") -> str:
    return (node.text or b"").decode()


def _signature_end_if_known(found: _Captures) -> int:
    """Where several patterns match one definition, the most exact is the one that ends its signature last."""
    return found["body"][0].start_byte if "body" in found else 0


def _symbols(path: str, source: bytes, definitions: list[_Captures]) -> Iterator[tuple[Symbol, int, int]]:
    """Each symbol that is not local to another, with its first and last byte."""
    enclosing: list[tuple[Symbol, int]] = []
    for found in definitions:
        kind = next(kind for kind in _KINDS if kind in found)
        node = found[kind][0]
        while enclosing and enclosing[-1][1] <= node.start_byte:
            enclosing.pop()
        parent = enclosing[-1][0] if enclosing else None
        if parent and parent.kind == "symbol":
            continue
        owner = _plain_name(found["owner"][0]) if "owner" in found else parent.name if parent else ""
        signature = _signature(source, node, _signature_end_if_known(found) or node.end_byte)
        if "body" in found and found["body"][0].type == "=":
            signature += " = ..."  # a value may be long, or secret
        symbol = Symbol(path, _plain_name(found["name"][0]), signature, parent, owner, kind, set())
        enclosing.append((symbol, node.end_byte))
        yield symbol, node.start_byte, node.end_byte


def _plain_name(node: "Node") -> str:
    """`Stack`, for `*lists.Stack[T]`."""
    text = _text(node)[:_MAX_SIGNATURE_CHARACTERS]
    if not text.isidentifier() and (name := _LAST_NAME.search(_TYPE_ARGUMENTS.sub("", text))):
        return name[1]
    return text


def _signature(source: bytes, node: "Node", end: int) -> str:
    """The definition up to its body, on one line and without comments."""
    start, pieces = node.start_byte, [_keyword(node)]
    if source.find(b"\n", start, end) >= 0:
        for comment in _comments(node, end):
            pieces.append(source[start : comment.start_byte].decode())
            start = comment.end_byte
    pieces.append(source[start:end].decode())
    lines = filter(None, (" ".join(line.split()) for line in "".join(pieces).split("\n")))
    text = _BRACKET_PADDING.sub("", "\n".join(lines)).replace("\n", " ").rstrip(";")
    return text if len(text) <= _MAX_SIGNATURE_CHARACTERS else text[:_MAX_SIGNATURE_CHARACTERS] + "..."


def _keyword(node: "Node") -> str:
    """The `const`, `var` or `type` that a declaration writes once for all of its names."""
    if node.type == "variable_declarator" and node.parent:
        return node.parent.children[0].type + " "
    return {"type_spec": "type ", "type_alias": "type ", "const_spec": "const ", "var_spec": "var "}.get(node.type, "")


def _comments(node: "Node", end: int) -> Iterator["Node"]:
    pending = [node]
    while pending and (node := pending.pop()).start_byte < end:
        if node.is_extra and not node.is_error:
            yield node
        else:
            pending.extend(reversed(node.children))


def _assign_uses(outline: Outline, spans: list[tuple[Symbol, int, int]], uses: list[tuple[int, str]]) -> None:
    """Give each use to the file, and to the innermost symbol around it."""
    ahead = spans[::-1]
    begun: list[tuple[Symbol, int, int]] = []
    for position, name in uses:
        while ahead and ahead[-1][1] <= position:
            begun.append(ahead.pop())
        while begun and begun[-1][2] <= position:
            begun.pop()
        if begun:
            begun[-1][0].uses.add(name)
        outline.uses.add(name)
