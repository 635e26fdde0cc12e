"""Puts symbols in order of how much a reader needs them."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from itertools import chain, zip_longest

from cache_harness.compiler.repo_map.parsing import Outline, Symbol
from cache_harness.compiler.repo_map.references import Reference

_TEST_FILE = re.compile(r"(^|/)(tests?|__tests__|testdata)/|(^|/)test_|(_test|\.test|\.spec|Tests?)\.\w+$")
_NAME_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+|\d+")
_CONSTRUCTORS = frozenset({"__init__", "constructor"})

# Votes, of which a file that surely uses a symbol gives one.
_UNUSED_VOTES = 0.1
_OWN_FILE_VOTES = 0.2
_MINOR_SHARE = 0.2  # of their votes, kept by tests and private symbols
_CONSTRUCTOR_SHARE = 0.5  # of its class's votes

# Relevance to the files and words of a slice.
_EXACT_NAME = 8.0
_IN_FILE = 4.0
_PART_OF_NAME = 3.0
_MEMBER_OF_MATCH = 2.0
_PART_OF_PATH = 0.5

_HEAD_START = 12  # symbols that a slice asks for, before the first of their neighbours

_Scores = defaultdict[Symbol, float]


def rank(
    outlines: Sequence[Outline], references: Sequence[Reference], paths: Collection[str], words: Sequence[str]
) -> list[Symbol]:
    """What the paths and words ask for, with its neighbours, then the most used. Ties keep the files' order."""
    votes = _votes(outlines, references)
    # An extension block says nothing by itself, and is shown with its members.
    symbols = [symbol for outline in outlines for symbol in outline.symbols if symbol.kind != "extension"]
    symbols.sort(key=lambda symbol: -round(votes[symbol], 6))
    if not (paths or words):
        return symbols
    subject = _subject(outlines, paths, words)
    neighbours = _neighbours(outlines, references, paths, subject)
    asked, near = _most_relevant(symbols, subject), _most_relevant(symbols, neighbours)
    # The two take turns, so that a large file leaves room for the code around it.
    turns = chain.from_iterable(zip_longest(near, asked[_HEAD_START:]))
    return list(dict.fromkeys(filter(None, chain(asked[:_HEAD_START], turns, symbols))))


def _most_relevant(symbols: list[Symbol], relevance: dict[Symbol, float]) -> list[Symbol]:
    rounded = {symbol: round(score, 1) for symbol, score in relevance.items()}
    return sorted(filter(rounded.get, symbols), key=lambda symbol: -rounded[symbol])


def _votes(outlines: Sequence[Outline], references: Sequence[Reference]) -> _Scores:
    votes: _Scores = defaultdict(lambda: _UNUSED_VOTES)
    for path, _, target, weight in references:
        votes[target] += weight * (_OWN_FILE_VOTES if path == target.path else 1)
    for outline in outlines:
        file_share = _file_share(outline.path)
        for symbol in outline.symbols:
            if symbol.parent and (symbol.name in _CONSTRUCTORS or symbol.name == symbol.owner):
                votes[symbol] = votes[symbol.parent] * _CONSTRUCTOR_SHARE
            else:
                votes[symbol] *= file_share * (_MINOR_SHARE if _is_private(symbol) else 1)
    return votes


def _file_share(path: str) -> float:
    return _MINOR_SHARE if _TEST_FILE.search(path) else 1


def _is_private(symbol: Symbol) -> bool:
    return symbol.name.startswith(("_", "#")) or symbol.owner.startswith("_") or symbol.signature.startswith("private ")


def _subject(outlines: Sequence[Outline], paths: Collection[str], words: Sequence[str]) -> dict[Symbol, float]:
    """The relevance of the symbols that the slice asks for."""
    scores = _word_matches(outlines, words) if words else {}
    for outline in outlines:
        if outline.path in paths:
            scores.update({symbol: scores.get(symbol, 0) + _IN_FILE for symbol in outline.symbols})
    return scores


def _word_matches(outlines: Sequence[Outline], words: Sequence[str]) -> dict[Symbol, float]:
    names = {_folded(name) for word in words for name in re.findall(r"[\w$]+", word)}
    wanted = {part for word in words for part in _parts(word)}
    matches = {symbol: wanted & _parts(symbol.name) for outline in outlines for symbol in outline.symbols}
    counts = Counter(part for parts in matches.values() for part in parts)
    namesakes = Counter(_folded(symbol.name) for symbol in matches)
    scores = {}
    for outline in outlines:
        share, path_matches = _file_share(outline.path), wanted & _parts(outline.path.rpartition(".")[0])
        for symbol in outline.symbols:
            # The rarer a word is among the names, the more its match says.
            parts, name = sorted(matches[symbol]), _folded(symbol.name)
            score = _PART_OF_NAME * len(parts) * sum(counts[part] ** -0.25 for part in parts)
            score += _EXACT_NAME * (name in names) * namesakes[name] ** -0.5
            score += _MEMBER_OF_MATCH * (_folded(symbol.owner) in names)
            if score := score + _PART_OF_PATH * len(path_matches):
                scores[symbol] = score * share
    return scores


def _folded(name: str) -> str:
    return name.replace("_", "").casefold() or name


def _parts(name: str) -> set[str]:
    """`http`, `header`, for `HTTPHeaders` or `http_header`."""
    return {part.casefold().removesuffix("s") for part in _NAME_PART.findall(name)}


def _neighbours(
    outlines: Sequence[Outline], references: Sequence[Reference], paths: Collection[str], subject: dict[Symbol, float]
) -> dict[Symbol, float]:
    """The relevance of what the subject uses, and of what uses it."""
    core = {symbol for symbol, score in subject.items() if score >= _IN_FILE}
    used_by_core = {(symbol.path, name) for symbol in core for name in symbol.uses}
    scores: _Scores = defaultdict(float)
    names_of_core: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for path, name, target, weight in references:
        if path in paths or (path, name) in used_by_core:
            scores[target] = max(scores[target], weight)
        if target in core:
            names_of_core[path][name] += weight
    for outline in outlines:
        if weights := names_of_core.get(outline.path):
            for symbol in outline.symbols:
                weight = max((weights[name] for name in symbol.uses), default=0)
                scores[symbol] = max(scores[symbol], weight * _file_share(outline.path))
    return {symbol: score for symbol, score in scores.items() if symbol not in core}
