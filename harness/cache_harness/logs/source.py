"""One log as a run of JSON records, however it was saved: a record a line, an array, or pretty-printed."""

import codecs
import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property, partial
from itertools import chain, islice
from typing import IO, TypeVar

import msgspec
from msgspec import Raw

from cache_harness.core.call import Body, Call
from cache_harness.core.errors import UserError
from cache_harness.core.files import without_half_characters
from cache_harness.providers.blocks import SHAPE_ERRORS

T = TypeVar("T")
ReadOne = Callable[[bytes, int], Iterable[Call | UserError]]  # a record and its line

MAX_RECORD_BYTES = 256 << 20  # a line, or a file that must be read whole
MAX_BLANK_LINES = 100_000

_RECORDS_SNIFFED = 8
_BYTES_SNIFFED = 1 << 20
_BETWEEN_DOCUMENTS = re.compile(rb"(?<=\n[}\]])\s*\n(?=[{\[])")
_split_array = msgspec.json.Decoder(list[Raw]).decode
_split_object = msgspec.json.Decoder(Body).decode


class Source:
    """It can be read once. With `end`, only the lines that start before that byte are read."""

    def __init__(self, name: str, stream: IO[bytes], start: int = 0, end: int | None = None) -> None:
        self.name = name
        self.lines_read = 0
        self.warnings: list[str] = []
        self._is_continuation = start > 0
        self._lines = self._read_lines(stream, start, end)
        self._first_lines: list[bytes] = []
        for line in self._lines:
            self._first_lines.append(line)
            filled = [each for each in self._first_lines[-64:] if not each.isspace()]
            if len(filled) == _RECORDS_SNIFFED or sum(map(len, filled)) > _BYTES_SNIFFED:
                break
        self.head = b"".join(
            line if len(line) <= 4096 else line[:4096] + b"\n" for line in self._first_lines if not line.isspace()
        )
        if not start and (self.head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or b"\0" in self.head[:2]):
            raise UserError("the text is UTF-16, or not text", file=name, line=1, fix="Save it as UTF-8.")

    @cached_property
    def has_a_record_a_line(self) -> bool:
        lines = [line for line in self._first_lines if not line.isspace()]
        if self._is_continuation or not lines:
            return True
        objects = sum(line[:64].lstrip().startswith(b"{") and line[-64:].rstrip().endswith(b"}") for line in lines)
        if lines[0].lstrip().startswith(b"["):  # in an array of lines, all but the last end in a comma
            return lines[0][-64:].rstrip().endswith(b"]") or objects > 1
        return lines[0].strip() != b"{" and objects > 0

    @cached_property
    def first_records(self) -> list[Body]:
        """The top-level fields of those among the first records that can be read."""
        if self.has_a_record_a_line:
            texts: Iterable[bytes] = self._first_lines
        else:
            texts = (data for _, data in self._documents) if self.head.lstrip()[:1] in b"{[" else ()
        records: list[Body] = []
        for data in islice((text for text in texts if not text.isspace()), _RECORDS_SNIFFED):
            with suppress(*SHAPE_ERRORS, msgspec.DecodeError):
                elements = mending(_split_array, data) if _is_array(data) else [data]
                records += [mending(_split_object, bytes(element)) for element in elements[:_RECORDS_SNIFFED]]
        return records

    def lines(self) -> Iterator[bytes]:
        return chain(self._first_lines, self._lines)

    def whole(self) -> bytes:
        return self._whole

    def each(self, read_one: ReadOne) -> Iterator[Call | UserError]:
        """The calls that `read_one` finds in each record and its line. One that it cannot read gives an error."""
        for line, data in enumerate(self.lines(), start=1) if self.has_a_record_a_line else self._documents:
            if _is_array(data):
                yield from self._read_array(read_one, data, line)
            elif not data.isspace():
                yield from self._read(read_one, data, line)

    def _read_array(self, read_one: ReadOne, data: bytes, line: int) -> Iterator[Call | UserError]:
        try:
            elements = mending(_split_array, data)
        except (msgspec.DecodeError, *SHAPE_ERRORS) as error:
            yield self._damage(error, data, line)
            return
        for element, element_line in zip(elements, lines_in(data, elements, line), strict=True):
            yield from self._read(read_one, bytes(element), element_line)

    def _read(self, read_one: ReadOne, data: bytes, line: int) -> Sequence[Call | UserError]:
        try:
            calls = mending(lambda text: list(read_one(text, line)), data)
        except (UserError, msgspec.DecodeError, *SHAPE_ERRORS) as error:
            if self.has_a_record_a_line and not data.endswith(b"\n") and str(error) == "Input data was truncated":
                self.warnings.append("the last line is cut short, as in a log still being written, and is left out")
                return []
            return [self._damage(error, data, line)]
        for call in calls:
            call.file, call.line = call.file or self.name, call.line or line
        return calls

    def _damage(self, error: Exception, data: bytes, line: int) -> UserError:
        cause, fix = str(error), "Mend or remove that record."
        if isinstance(error, UserError):
            cause, fix, line = error.cause, error.fix, error.line or line
        elif isinstance(error, RecursionError):
            cause = "the JSON is nested too deeply"
        elif isinstance(error, UnicodeDecodeError):
            cause, fix = "the text is not UTF-8", "Save it as UTF-8."
        elif not isinstance(error, msgspec.DecodeError):
            cause = f"the record is not what its format takes ({type(error).__name__}: {error})"
        elif b"}\r{" in data:
            cause, fix = "its lines end in a carriage return alone", "Save it with LF or CRLF line endings."
        elif found := re.search(r"\(byte (\d+)\)$", cause):
            line += data.count(b"\n", 0, min(int(found[1]), len(data.rstrip())))
        return UserError(cause, file=self.name, line=line, fix=fix)

    @cached_property
    def _whole(self) -> bytes:
        data = bytearray()
        for line in self.lines():
            data += line
            if len(data) > MAX_RECORD_BYTES:
                raise self._too_large("a file that is not JSON Lines", None)
        return bytes(data)

    @cached_property
    def _documents(self) -> list[tuple[int, bytes]]:
        """Pretty-printed values, one after another as `jq` writes them, each with its line."""
        documents = _BETWEEN_DOCUMENTS.split(self._whole)
        return list(zip(lines_in(self._whole, documents, 1), documents, strict=True))

    def _read_lines(self, stream: IO[bytes], position: int, end: int | None) -> Iterator[bytes]:
        read_line, blank_lines = partial(stream.readline, MAX_RECORD_BYTES + 1), 0
        try:
            if position:  # the line that is under way belongs to the part before
                stream.seek(position - 1)
                position += len(read_line()) - 1
            while (end is None or position < end) and (line := read_line()):
                position, self.lines_read = position + len(line), self.lines_read + 1
                blank_lines = blank_lines + 1 if line.isspace() else 0
                if len(line) > MAX_RECORD_BYTES:
                    raise self._too_large("a line", self.lines_read)
                if blank_lines > MAX_BLANK_LINES:
                    raise UserError(f"it has over {MAX_BLANK_LINES:,} blank lines in a row", fix="Remove them.")
                yield line.removeprefix(codecs.BOM_UTF8) or b"\n"  # joined files have one on later lines too
        except OSError as error:
            raise UserError(f"cannot read it: {error.strerror}", file=self.name, fix="Check the disk.") from None
        except UserError as error:
            error.file, error.line = self.name, error.line or self.lines_read + 1
            raise

    def _too_large(self, what: str, line: int | None) -> UserError:
        cause = f"{what} may have at most {MAX_RECORD_BYTES >> 20} MiB"
        return UserError(cause, file=self.name, line=line, fix="Write one call a line, as `jq -c '.[]'` does.")


def lines_in(data: bytes, parts: Iterable[Raw | bytes], first_line: int) -> Iterator[int]:
    """The line on which each of `parts` starts. They stand in `data` in this order."""
    position, line = 0, first_line
    for part in parts:
        start = max(data.find(part, position), position)
        line += data.count(b"\n", position, start)
        yield line
        position = start + len(part) if data.startswith(part, start) else start
        line += data.count(b"\n", start, position)


def _is_array(data: bytes) -> bool:
    return data[:1] != b"{" and data.lstrip()[:1] == b"["


def mending(read: Callable[[bytes], T], data: bytes) -> T:
    """Half an emoji and NaN are not JSON, but Python and JavaScript write them."""
    try:
        return read(data)
    except msgspec.ValidationError:
        raise
    except msgspec.DecodeError as error:
        try:
            text = json.dumps(json.loads(data, parse_constant=lambda _: None), ensure_ascii=False)
        except ValueError:
            raise error from None
    return read(without_half_characters(text).encode())
