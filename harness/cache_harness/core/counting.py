"""Measures text piece by piece, so that a long text which changed in one place costs one piece."""

from collections.abc import Hashable
from typing import TypeVar

from msgspec import Struct
from xxhash import xxh3_64_digest

from cache_harness.core.sections import SectionTable, Span
from cache_harness.core.tokens import Tokenizer, split_pieces
from cache_harness.core.volatile import Sketch, numbers_in, sketch

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")


class Memo(dict[K, V]):
    """A dictionary that forgets its older half when full, so that memory stays flat on any input."""

    def __init__(self, limit: int) -> None:
        self._limit = limit

    def remember(self, key: K, value: V) -> V:
        if len(self) >= self._limit:
            newer = list(self.items())[self._limit // 2 :]
            self.clear()
            self.update(newer)
        self[key] = value
        return value


class _Piece(Struct, frozen=True, gc=False):
    digest: bytes
    tokens: int
    bytes: int
    words: int
    numbers: str
    has_section: bool


class Measure(Struct, frozen=True, gc=False):
    pieces: bytes
    piece_tokens: tuple[int, ...]
    bytes: int
    sketch: Sketch
    has_section: bool


class TextCounter:
    def __init__(self, tokenizer: Tokenizer, sections: SectionTable) -> None:
        self.tokenizer = tokenizer
        self._sections = sections
        self._pieces: Memo[bytes, _Piece] = Memo(50_000)  # some 25 MB of text
        self._texts: Memo[bytes, Measure] = Memo(2_000)  # a marked message comes again, once its marker moves on

    def count(self, text: str) -> int:
        return sum(self._piece(piece).tokens for piece in split_pieces(text))

    def measure(self, text: str) -> Measure:
        digest = xxh3_64_digest(text.encode())
        return self._texts.get(digest) or self._texts.remember(digest, self._measure(text))

    def _measure(self, text: str) -> Measure:
        pieces = list(map(self._piece, split_pieces(text)))
        return Measure(
            pieces=b"".join([piece.digest for piece in pieces]),
            piece_tokens=tuple([piece.tokens for piece in pieces]),
            bytes=sum([piece.bytes for piece in pieces]),
            sketch=sketch(sum([piece.words for piece in pieces]), "".join([piece.numbers for piece in pieces])),
            has_section=any([piece.has_section for piece in pieces]),  # noqa: C419 (a list is faster)
        )

    def spans(self, text: str, whole: Span) -> tuple[Span, ...]:
        """Take the marked stretches out of `whole`; what is left stays in its section."""
        if whole.section == "tool_results" and not self._sections.opens(text):
            return (whole,)  # a file that was read may well mention a marker
        marked = [Span(name, len(part.encode()), self.count(part)) for name, part in self._sections.marked(text)]
        rest_bytes = whole.bytes - sum(span.bytes for span in marked)
        return (*marked, Span(whole.section, rest_bytes, whole.tokens - sum(span.tokens for span in marked)))

    def _piece(self, text: str) -> _Piece:
        data = text.encode()
        digest = xxh3_64_digest(data)
        if known := self._pieces.get(digest):
            return known
        words = data.count(b" ") - data.count(b"  ") + data.count(b"\n")  # `date` pads days with a blank
        tokens = self.tokenizer.count_piece(text)
        piece = _Piece(digest, tokens, len(data), words, numbers_in(text), self._sections.marks(text))
        return self._pieces.remember(digest, piece)
