"""Find secrets in UTF-8 text by their format, with Kingfisher's offline rules and a few of our own.

Rules run on views of the text that keep its length, so that an offset in a view is an offset in the text.
"""

import re
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING

from cache_harness.core.secret_shapes import shaped_spans
from cache_harness.core.secret_values import Span, is_stand_in, labelled_spans, looks_random

if TYPE_CHECKING:
    from kingfisher_sdk import Scanner

SCAN_TIMEOUT_SECONDS = 10.0

# Some of the scanner's rules slow down more than linearly, so it sees a long text in overlapping windows.
_WINDOW_BYTES = 32_768
_OVERLAP_BYTES = 8_192

# Rules that report a public identifier, or a whole document or command whose secret we find more narrowly.
_UNWANTED_RULE = re.compile(
    r"(?:-id|(?<!webhook)(?<!sensitive)-url|-host|-domain|name|-address|-repository|-pub(?:lic)?(?:-api)?-key"
    r"|\.private-key|\.gcp-service-account|-default-credentials|-secret-yaml|-credential-uri|-connection-string"
    r"|\.curl-auth-\w+|(?:bitbucket|codecatalyst|codecommit)credentials)(?:\.\d+)?$"
)
# Most rules want a space or a quote around a key. The scanner would also take NULs as a sign of UTF-16.
_PUNCTUATION = b",;()[]{}<>&|*!?#\\\0" + bytes(range(0x80, 0x100))
_TO_SPACES = bytes.maketrans(_PUNCTUATION, b" " * len(_PUNCTUATION))
_FULL_STOP = re.compile(rb"""[.:](?=[ \r\n"'`]|\.\.|\.? )""")
_ESCAPE = re.compile(rb"\\\\{0,3}(?:[nrt]|u[0-9a-fA-F]{4}|u001b\[[0-9;]{0,12}m)")
_COLOUR = re.compile(rb"(?:\x1b|\\u001b)\[[0-9;]{0,20}[mK]")

_PEM_HEADER = re.compile(rb"---- ?BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)? ?-{4,5}")
_PEM_RUN = re.compile(rb"(?:[A-Za-z0-9+/=]|\\/)+")
_PEM_FULL_LINE_BYTES = 32
_PEM_GAP_BYTES = 160  # room for the headers of an encrypted key
_WORD = re.compile(rb"[\w+/-]{12,}={0,2}")


def secret_spans(data: bytes) -> list[Span]:
    """Byte spans in no order; they may overlap. Raises `TimeoutError` if the scanner does not finish."""
    view = _ESCAPE.sub(_as_white_space, _COLOUR.sub(_as_white_space, data))
    spans = [*_scanned_spans(view), *shaped_spans(view), *_pem_spans(view), *labelled_spans(view)]
    if spans:  # a secret known by its label may stand elsewhere without one
        secrets = {view[start:end] for start, end in spans if looks_random(view[start:end])}
        spans += [word.span() for word in _WORD.finditer(view) if word[0] in secrets]
    return spans


def _as_white_space(escape: re.Match[bytes]) -> bytes:
    return (b"\n" if escape[0].endswith((b"n", b"r")) else b" ").ljust(len(escape[0]))


@cache
def _scanner() -> "Scanner":
    from kingfisher_sdk import Rules, Scanner

    # Compiled rules are kept in the user's cache folder; without a usable one they are compiled each time.
    return Scanner(Rules(confidence="low"), base64=False)


def _scanned_spans(view: bytes) -> Iterator[Span]:
    spaced = _FULL_STOP.sub(b" ", view.translate(_TO_SPACES) + b" ").replace(b"-BEGIN", b"      ")
    intact = view.replace(b"\0", b" ").replace(b"-BEGIN", b"      ")
    # A key may hold slashes, or lie between them in a path.
    views = dict.fromkeys([intact + b" ", spaced, spaced.replace(b"/", b" ")])
    for offset in range(0, max(len(view) - _OVERLAP_BYTES, 1), _WINDOW_BYTES - _OVERLAP_BYTES):
        for text in views:
            # The leading space keeps a byte order mark from shifting the offsets.
            for finding in _scanner().scan(b" " + text[offset : offset + _WINDOW_BYTES], timeout=SCAN_TIMEOUT_SECONDS):
                place = finding.location
                start, end = (max(offset + place[edge] - 1, 0) for edge in ("start_offset", "end_offset"))
                if not _UNWANTED_RULE.search(finding.rule_id) and not is_stand_in(view[start:end]):
                    yield start, start + len(view[start:end].rstrip(b"\\"))  # the backslash of an escaped quote


def _pem_spans(view: bytes) -> Iterator[Span]:
    """Each line of a private key, closed or not.

    Line by line, a key has the same placeholders whatever its indentation and line ends, and line numbers hold.
    """
    for header in _PEM_HEADER.finditer(view):
        footer = view.find(b"----", header.end())
        end, in_body = header.end(), False
        for run in _PEM_RUN.finditer(view, end, footer if footer >= 0 else len(view)):
            if run.start() - end > _PEM_GAP_BYTES:
                break
            is_full = len(run[0]) >= _PEM_FULL_LINE_BYTES and looks_random(run[0].replace(b"\\", b""))
            is_near_footer = 0 <= footer - run.end() < _PEM_FULL_LINE_BYTES
            is_line = len(run[0]) >= 4 and not run[0].isdigit()
            is_rest = is_near_footer or (run.start() - end <= 2 and (len(run[0]) >= 16 or run[0].endswith(b"=")))
            if is_full or (in_body and is_line and (is_rest or len(run[0]) >= _PEM_FULL_LINE_BYTES)):
                yield run.span()
                end, in_body = run.end(), True
