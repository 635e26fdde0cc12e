"""Opens a log's bytes, be it a file or standard input, plain or compressed."""

import gzip
import io
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

from cache_harness.core.errors import UserError

STDIN = Path("-")

_GZIP, _ZSTD = b"\x1f\x8b", b"\x28\xb5\x2f\xfd"
_BUFFER_BYTES = 1 << 20
# Real logs shrink about 5 to 50 times with gzip, and up to about 2,000 times with zstd, which sees the repeats.
MAX_RATIO = {_GZIP: 300, _ZSTD: 10_000}
_RATIO_APPLIES_FROM_BYTES = 256 << 20


def name_of(file: Path) -> str:
    return "<stdin>" if file == STDIN else str(file)


def is_compressed(head: bytes) -> bool:
    return head.startswith(tuple(MAX_RATIO))


@contextmanager
def opened(file: Path) -> Iterator[IO[bytes]]:
    with ExitStack() as stack:
        try:
            raw: Any = sys.stdin.buffer if file == STDIN else stack.enter_context(file.open("rb", _BUFFER_BYTES))
            stream = raw if hasattr(raw, "peek") else io.BufferedReader(raw)
            head = stream.peek(len(_ZSTD))
        except OSError as error:
            raise UserError(f"cannot read it: {error.strerror}", file=name_of(file), fix="Check the path.") from None
        yield io.BufferedReader(_Inflated(stream, head), _BUFFER_BYTES) if is_compressed(head) else stream


class _Counted:
    """A pipe cannot tell how much of it was read."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream, self.bytes_read = stream, 0

    def read(self, size: int = -1) -> bytes:
        data = self._stream.read(size)
        self.bytes_read += len(data)
        return data


class _Inflated(io.RawIOBase):
    def __init__(self, stream: IO[bytes], head: bytes) -> None:
        packed: Any = _Counted(stream)
        self._packed = packed
        self._bytes_given = 0
        self._max_ratio = MAX_RATIO[_GZIP if head.startswith(_GZIP) else _ZSTD]
        self._errors: tuple[type[Exception], ...] = (EOFError, zlib.error, gzip.BadGzipFile)
        self._file: Any = gzip.GzipFile(fileobj=packed) if head.startswith(_GZIP) else self._zstd_file()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            size: int = self._file.readinto1(buffer)
        except self._errors as error:
            raise UserError(f"the compressed data is cut short or damaged: {error}", fix="Copy it again.") from None
        self._bytes_given += size
        if self._bytes_given > max(_RATIO_APPLIES_FROM_BYTES, self._max_ratio * self._packed.bytes_read):
            cause = f"it unpacks to over {self._max_ratio:,} times its size, which is the limit"
            raise UserError(cause, fix="If you trust it, unpack it first.")
        return size

    def _zstd_file(self) -> Any:
        if sys.version_info >= (3, 14):
            from compression import zstd
        else:
            from backports import zstd
        self._errors += (zstd.ZstdError,)
        return zstd.ZstdFile(self._packed)
