"""Tells whether two texts differ in a timestamp, an id or a counter, without keeping either text."""

import re
from zlib import crc32

from msgspec import Struct

from cache_harness.core.usage import Volatile

# Starting at a digit lets the regex engine skip everything else quickly.
_NUMBER = re.compile(r"[0-9][\w:./-]*(?: [AP]M\b)?", re.ASCII)
_WEEKDAY = re.compile(r"(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)day")
_GLUED_TO_LETTER = re.compile(r"[0-9](?<=[a-zA-Z][0-9])[0-9]*")
_TIMESTAMP = re.compile(
    r"(?<![\w-])(?:\d{4}[-/]\d\d[-/]\d\d(?![\d-])\S*|\d\d?[/.]\d\d?[/.]\d{4}\S*|\d\d?:\d\d\S*|20\d{6}T\d{4}\S*"
    r"|(?:1[5-9]\d{8}(?:(?:\d{3})+|\.\d+)?|\d\d?(?:st|nd|rd|th)? 20\d\d|20\d\d[01]\d[0-3]\d|\d\d?/\d\d?/\d\d"
    r"|\d\d?-[A-Z][a-z]{2}-20\d\d|\d\d? ?(?:[ap]m|[AP]M)|[A-Z][a-z]+day)(?![\w-]))"
)
# A unit or an ordinal's ending does not make a number an id.
_ID = re.compile(r"(?<!\S)(?![\d.]+(?:[kKMhms]|ms|min|st|nd|rd|th)\.?(?!\S))(?:\S*[a-zA-Z]\S*|\d{7,})")


class Sketch(Struct, frozen=True, gc=False, array_like=True):
    """A text's word count, and a checksum of each kind of number in it."""

    words: int
    timestamps: int
    ids: int
    numbers: int


def numbers_in(text: str) -> str:
    """The words of `text` that hold a digit, from that digit on, and its weekdays. Pieces can be joined."""
    numbers = _NUMBER.findall(text)
    if "day" in text:
        numbers += _WEEKDAY.findall(text)
    if not numbers:
        return ""
    return " ".join([*numbers, *(f"x{tail}" for tail in _GLUED_TO_LETTER.findall(text)), ""])


def sketch(words: int, numbers: str) -> Sketch:
    if not numbers:
        return Sketch(words, 0, 0, 0)
    timestamps, ids = " ".join(_TIMESTAMP.findall(numbers)), " ".join(_ID.findall(numbers))
    return Sketch(words, crc32(timestamps.encode()), crc32(ids.encode()), crc32(numbers.encode()))


def volatile_change(before: Sketch | None, after: Sketch | None) -> Volatile | None:
    """The kind of number that changed, provided that no word came or went."""
    if before is None or after is None or before.words != after.words:
        return None
    if before.timestamps != after.timestamps:
        return "timestamp"
    if before.ids != after.ids:
        return "id"
    return "counter" if before.numbers != after.numbers else None
