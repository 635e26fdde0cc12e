"""Works out which symbols each file's names refer to, from its imports and the types that it mentions."""

import posixpath
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from cache_harness.compiler.repo_map.languages import language_of
from cache_harness.compiler.repo_map.parsing import Outline, Symbol

_NAMED_AFTER_FOLDER = frozenset({"__init__", "index", "mod", "lib"})
_MAX_GUESSES = 5
_GUESS_WEIGHT = 0.5

# The symbols of one name, by the word that a file mentions in order to reach them.
_Candidates = dict[str, list[Symbol]]


class Reference(NamedTuple):
    path: str
    name: str
    target: Symbol
    weight: float  # 1 where the name can only mean this symbol


def find_references(outlines: Sequence[Outline]) -> list[Reference]:
    families = defaultdict(list)
    for outline in outlines:
        families[language_of(outline.path).family].append(outline)
    return [reference for family in families.values() for reference in _references(family)]


def _references(outlines: list[Outline]) -> Iterator[Reference]:
    by_name = _index(outlines)
    users = Counter(name for outline in outlines for name in outline.uses)
    for outline in outlines:
        mentioned = _mentions(outline)
        for name in sorted(outline.uses & by_name.keys()):
            targets, weight = _resolve(name, by_name[name], outline, mentioned, users[name])
            yield from (Reference(outline.path, name, target, weight / len(targets)) for target in targets)


def _index(outlines: list[Outline]) -> dict[str, _Candidates]:
    by_name: dict[str, _Candidates] = defaultdict(lambda: defaultdict(list))
    for outline in outlines:
        holders = [_module(outline.path)]
        if language_of(outline.path).folder_is_package:
            holders.append(_package(outline.path))
        for symbol in outline.symbols:
            if symbol.kind == "extension":
                continue
            for name in ["." + symbol.name] if symbol.owner else [symbol.name, "." + symbol.name]:
                for holder in (outline.path, *([symbol.owner] if symbol.owner else holders)):
                    by_name[name][holder].append(symbol)
    return by_name


def _mentions(outline: Outline) -> set[str]:
    """The modules and types within the file's reach. A lower-case name after a dot is neither."""
    names = {name.lstrip(".") for name in outline.uses if not (name.startswith(".") and name.islower())}
    return {*outline.imports, *names, _package(outline.path)}


def _resolve(
    name: str, candidates: _Candidates, outline: Outline, mentioned: set[str], users: int
) -> tuple[list[Symbol], float]:
    """The symbols that the name may mean, and the weight that they share."""
    own = candidates.get(outline.path, [])
    if not name.startswith(".") and (in_scope := own or candidates.get(_package(outline.path))):
        return in_scope, 1
    if known := own + [symbol for holder in sorted(candidates.keys() & mentioned) for symbol in candidates[holder]]:
        # `open` or `.get` is as likely to be the language's own as that of a module or class that the file mentions.
        is_certain = name in outline.imports or not name.islower() or "_" in name
        return list(dict.fromkeys(known)), 1 if is_certain else users**-0.25
    if len(candidates) > 3 * _MAX_GUESSES:  # a symbol stands under three words at most
        return [], 0
    guesses = list(dict.fromkeys(symbol for symbols in candidates.values() for symbol in symbols))
    if name in outline.imports:  # through a module that passes it on
        return guesses, _GUESS_WEIGHT
    # All the files that only share the name have less than one vote between them.
    return guesses[:_MAX_GUESSES], _GUESS_WEIGHT / users


def _module(path: str) -> str:
    """The word by which other files import this one."""
    folder, name = posixpath.split(path)
    stem = name.partition(".")[0]
    by_folder = stem in _NAMED_AFTER_FOLDER or name.endswith(".go")
    return (posixpath.basename(folder) if by_folder else stem).replace("-", "_")


def _package(path: str) -> str:
    return posixpath.dirname(path) + "/"
