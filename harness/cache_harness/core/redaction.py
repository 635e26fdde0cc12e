"""Replace the secrets in a text with placeholders that are stable under one key."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any

import re2

from cache_harness.core.errors import UserError
from cache_harness.core.home import derive
from cache_harness.core.messages import each_text
from cache_harness.core.secret_spans import secret_spans
from cache_harness.core.secret_values import Span

WITHHELD = "[This text was withheld: it could not be checked in time.]"

_DIGITS = 16
_PLACEHOLDER = re.compile(rf"\[REDACTED:[0-9a-f]{{{_DIGITS}}}\]")
_SURROGATE = re.compile("[\ud800-\udfff]")
_MASK = "\x01" * len(f"[REDACTED:{'0' * _DIGITS}]")
_UNMASKED = re.compile(rb"[^\x01]+")
_MAX_ROUNDS = 6
# The first alternative consumes what only looks like an address: a URL's user, an SSH remote, logo@2x.png.
_EMAIL = r"(?:://[\w.%+:-]*@|\bgit@|[\w.-]+@\dx\.\w+)|(?:\\[nrt])?([\w.%+-]+@(?:[A-Za-z0-9-]+\.)+[A-Za-z]{2,})"


def has_placeholder(text: str) -> bool:
    return _PLACEHOLDER.search(text) is not None


class Redactor:
    """Hides known formats of secret, matches of `patterns` (RE2; group 1, if any) and, on request, e-mail addresses."""

    def __init__(self, key: bytes, *, patterns: Sequence[str] = (), emails: bool = False) -> None:
        if isinstance(patterns, str):
            raise UserError("the redaction patterns are one string", fix="Pass a list of patterns.")
        self._key = key
        self._patterns = [_compile(pattern) for pattern in [*patterns, *([_EMAIL] if emails else [])]]
        self._secrets: dict[str, str] = {}

    def redact(self, text: str) -> str:
        """The text with its secrets hidden, or `WITHHELD` if the search for them could not finish."""
        if not text.isascii():
            text = _SURROGATE.sub("\ufffd", text)
        # Hiding one secret can expose the edge of another, so go on until nothing changes.
        for _ in range(_MAX_ROUNDS):
            try:
                spans = self._find(text)
            except TimeoutError:
                break
            hidden = self._hide(text.encode(), spans) if spans else text
            if hidden == text:
                return text
            text = hidden
        return WITHHELD

    def redact_json(self, value: Any) -> Any:
        """The whole is read first, since some secrets are known only by their key."""
        whole = json.dumps(value, ensure_ascii=False)
        if (hidden := self.redact(whole)) == whole:
            return value
        with suppress(ValueError):  # a placeholder can stand for part of an escape, or for a number
            value = json.loads(hidden)
        return each_text(value, self.redact)

    def restore(self, text: str) -> str:
        """Put back the secrets that this redactor has hidden. Other placeholders stay."""
        return _PLACEHOLDER.sub(lambda match: self._secrets.get(match[0], match[0]), text)

    def _find(self, text: str) -> list[Span]:
        """Ordered byte spans that overlap neither each other nor a placeholder."""
        data = _PLACEHOLDER.sub(_MASK, text).encode()
        spans = secret_spans(data)
        for pattern in self._patterns:
            spans += [match.span(min(pattern.groups, 1)) for match in pattern.finditer(data)]
        return [part.span() for span in _merged(spans, data) for part in _UNMASKED.finditer(data, *span)]

    def _hide(self, data: bytes, spans: list[Span]) -> str:
        parts, position = [], 0
        for start, end in spans:
            secret = data[start:end].decode()
            placeholder = f"[REDACTED:{derive(self._key, 'placeholder', secret)[:_DIGITS]}]"
            self._secrets[placeholder] = secret
            parts += [data[position:start].decode(), placeholder]
            position = end
        return "".join([*parts, data[position:].decode()])


def _compile(pattern: str) -> "re2._Regexp":
    options = re2.Options()
    options.log_errors = False
    try:
        return re2.compile(pattern.encode(), options)
    except (re2.error, UnicodeEncodeError) as error:
        reason = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else error
        fix = "Use RE2 syntax, which has no look-around and no back-references."
        raise UserError(f"bad redaction pattern {pattern!r}: {reason}", fix=fix) from None


def _merged(spans: Iterable[Span], data: bytes) -> Iterator[Span]:
    start = end = 0
    for next_start, next_end in sorted(spans):
        if next_start == next_end:
            continue
        next_start, next_end = _boundary(data, next_start, -1), _boundary(data, next_end, 1)
        if next_start >= end:
            yield start, end
            start = next_start
        end = max(end, next_end)
    yield start, end


def _boundary(data: bytes, offset: int, step: int) -> int:
    """The nearest edge of a character: the scanner counts bytes and can stop inside one."""
    while offset < len(data) and data[offset] & 0xC0 == 0x80:
        offset += step
    return offset
