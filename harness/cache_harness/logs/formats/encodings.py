"""Recorded bodies, without the compression that they travelled in."""

import io
import sys
import zlib
from collections.abc import Callable
from contextlib import suppress

from cache_harness.core.errors import UserError

MAX_BODY_BYTES = 64 << 20


def inflate(data: bytes, encoding: str) -> bytes:
    """Recorders often keep `Content-Encoding` on a body that they have decoded, or drop it, so the bytes come first.

    A body cut short gives what arrived, and one that does not inflate is left as it is.
    """
    inflater: Callable[[bytes], bytes]
    if data.startswith(b"\x1f\x8b"):
        inflater = _gzip
    elif data.startswith(b"\x28\xb5\x2f\xfd"):
        inflater = _zstd
    elif "br" in encoding:
        inflater = _brotli
    elif "deflate" in encoding:
        inflater = _deflate
    else:
        return data
    plain = inflater(data)
    if len(plain) > MAX_BODY_BYTES:
        raise UserError(f"a body inflates to over {MAX_BODY_BYTES >> 20} MiB", fix="Remove that call.")
    return plain or data


def _gzip(data: bytes) -> bytes:
    import gzip

    return _read_bounded(gzip.GzipFile(fileobj=io.BytesIO(data)), zlib.error)


def _zstd(data: bytes) -> bytes:
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd

    return _read_bounded(zstd.ZstdFile(io.BytesIO(data)), zstd.ZstdError)


def _read_bounded(file: io.BufferedIOBase, damage: type[Exception]) -> bytes:
    plain = bytearray()
    with suppress(EOFError, OSError, damage):
        while len(plain) <= MAX_BODY_BYTES and (piece := file.read1(1 << 20)):
            plain += piece
    return bytes(plain)


def _deflate(data: bytes) -> bytes:
    """Servers disagree on whether it has zlib's header."""
    for window_bits in (zlib.MAX_WBITS, -zlib.MAX_WBITS):
        with suppress(zlib.error):
            inflater = zlib.decompressobj(window_bits)
            plain = inflater.decompress(data, MAX_BODY_BYTES + 1)
            if inflater.eof or window_bits > 0:  # with no header, plain text can pass for a stream's start
                return plain
    return b""


def _brotli(data: bytes) -> bytes:
    import brotli  # type: ignore[import-untyped]

    with suppress(brotli.error):
        return bytes(brotli.Decompressor().process(data, output_buffer_limit=MAX_BODY_BYTES + 1))
    return b""
