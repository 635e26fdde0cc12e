"""A decoded copy of a body that is passing through, which can tell when its reader has seen the end."""

import re
import zlib
from collections.abc import Mapping

READABLE_ENCODINGS = ("gzip", "deflate", "identity")
_MAX_BYTES = 256 * 2**20

# SDKs stop at these events, and do not wait for the stream to close. Inside a JSON string, quotes are escaped.
_LAST_EVENT = re.compile(
    rb'^data: ?\[DONE\]|"type": ?"(?:message_stop|response\.(?:completed|incomplete|failed))"', re.M
)


class BodyCopy:
    def __init__(self, headers: Mapping[str, str]) -> None:
        encoding = headers.get("content-encoding", "identity").lower()
        self.content_type = headers.get("content-type", "")
        self.data = bytearray()
        self.is_unreadable = False
        self._inflater = None if encoding == "identity" else zlib.decompressobj(zlib.MAX_WBITS | 32)  # gzip or zlib
        self._bytes_awaited = int(headers["content-length"]) if "content-length" in headers else None
        self._searched_to = 0

    def add(self, chunk: bytes) -> None:
        if self._bytes_awaited is not None:
            self._bytes_awaited -= len(chunk)
        if self.is_unreadable:
            return
        try:
            self.data += self._inflater.decompress(chunk, _MAX_BYTES) if self._inflater else chunk
            self.is_unreadable = len(self.data) >= _MAX_BYTES
        except zlib.error:
            self.is_unreadable = True

    def has_ended(self) -> bool:
        """Whether a client that has these bytes may take the response as finished."""
        if self._bytes_awaited == 0:
            return True
        if "event-stream" not in self.content_type:
            return False
        # Only whole events count, and each ends with an empty line.
        start = self._searched_to
        self._searched_to = max(start, *(self.data.rfind(gap, start) for gap in (b"\n\n", b"\n\r\n", b"\r\r")))
        return _LAST_EVENT.search(self.data, start, self._searched_to) is not None
