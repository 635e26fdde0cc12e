"""Find keys that stand alone, by their look. The scanner knows many of them only beside their vendor's name."""

import re
from collections.abc import Iterator
from functools import cache

import re2

from cache_harness.core.secret_values import Span, is_public_name, is_stand_in, looks_random

# The scanner insists on each vendor's length and checksum of the day; these do not.
_VENDOR_KEY = rb"""\b(?:
(?:AKIA|ASIA)[A-Z0-9]{16}\b
|(?:sk-|[sr]k_(?:live|test)_|whsec_|github_pat_|gl(?:pat|rt|dt|ptt)-|xox[abeprs]-|xapp-|AIza|GOCSPX-|pypi-Ag)[\w-]{20,}
|(?:gh[pousr]|hf|npm|gsk|r8|shp(?:at|ss|ca)|do[opr]_v1)_[A-Za-z0-9]{30,}
|(?:fw|rnd|rpa)_[A-Za-z0-9]{22,}|(?:tfp|jina|AVNS)_[\w-]{19,}
|(?:1//0|[a-z]{2,8}_eyJ)[\w+/=-]{40,}
|(?:NR(?:AK|II|IQ|RA)|xkeysib|xsmtpsib|dnkey|Mid-server|pat-(?:na|eu)\d|access-(?:sandbox|production))-[\w-]{18,}
|(?:AQVN|KEY0)[\w-]{35,}
|lsv2_(?:pt|sk)_\w{32,}
|(?:hv[sb]|ya29|sl|sl\.u)\.[\w-]{24,}(?:\.[\w-]{8,})*
|SG\.[\w-]{16,}\.[\w-]{30,}
|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]{16,}(?:\.[\w-]{16,})*
|\d{8,10}:AA[\w-]{30,}
|[0-9a-f-]{36}:(?:fx|[0-9a-f]{32})\b
)""".replace(b"\n", b"")

# A digest is taken first, so that no part of it passes for a key.
_LONG_WORD = rb"sha\d+[=-][\w+/-]+|([\w-][\w.~-]{22,}[\w-])"
_WORD = re.compile(rb"[\w-]{24,}")
_PREFIX_AND_TAIL = re.compile(rb"((?:[a-z][a-z0-9]{1,11}|[A-Z]{2,8})[_-](?:[a-z]{2,12}\d?[_-]){0,3})(.+)")
_TELLING_PREFIX = re.compile(rb"(?i)(?:^|[_-])(?:sk|pat|(?:api)?key|secret|token|live)[_-]")
_IDENTIFIER = re.compile(rb"(?i)(?:call|chatcmpl|cmpl|file|id|msg|req|resp|run|srvtoolu|toolu|tooluse|pk|pub)[_-]")
_RECORD_ID = re.compile(rb"[a-z]+[_-][A-Za-z0-9]{,29}")
_SYMBOL_OR_ADDRESS = (b"_Z", b"__Z", b"_R", b"0x")
_BARE_KEY_BYTES = range(32, 256)
# Hexadecimal alone is a hash. With a vendor's few letters before or after it, it is a key.
_TAGGED_HEX = re.compile(rb"[a-z][a-z0-9]{1,2}[_.-][0-9a-f]{32,}|[0-9a-f]{32}-[a-z]{2}\d\d?")
_HASH_TAG = re.compile(
    rb"(?:app|dev|doc|evt|git|img|inc|job|log|md5|obj|pod|ref|rev|row|sha|tmp|txn?|uid|v\d+"
    rb"|(?:ci|ctc|fc|fs|ig|mcp|rs|ws)(?=_))[_.-]"
)
_ONE_CASE_RUN = re.compile(rb"(?:^|[_.-])(?![0-9a-fA-F]+(?:$|[_.-]))(?:[a-z0-9]{40,}|[A-Z0-9]{40,})")
# What stands before a random word that is no key: a path, more base64, or a name that says what it is.
_BEFORE_OTHER_DATA = re.compile(
    rb"(?:[/+.$%@#]|[\w+/=]{24}[\s\"'\\+b]+|\?\S*=|base64,"
    rb"|(?:(?:\b|_)(?i:ids?|uid|[ce]tag|cid)|Ids?|ID|(?i:hash|digest|sum|sha\d*|nonce|address|fingerprint))\W{1,8}"
    rb"|(?i:name|key|signature|cursor|after|before|next|token)\W{0,3}[:=>]\W{0,4})$"  # in prose these say nothing
)
_SYLLABLE = re.compile(rb"(?i)(?=.*[aeiouy])(?!.*[^aeiouy]{4})[^qjz]+")
_LOOK_BEHIND_BYTES = 64


def shaped_spans(view: bytes) -> Iterator[Span]:
    for match in _rule(_VENDOR_KEY).finditer(view):
        is_key = match[0].startswith((b"AKIA", b"ASIA", b"NR")) or looks_random(match[0][4:])
        if is_key and not is_stand_in(match[0]):
            yield match.span()
    for match in _rule(_LONG_WORD).finditer(view):
        if not match[1]:
            continue
        if _is_bare_key(match[1]) and not is_stand_in(match[1]) and _stands_alone(view, *match.span()):
            yield match.span()
        for part in _WORD.finditer(view, *match.span()):
            if _is_prefixed_key(part[0]) and not is_stand_in(part[0]):
                yield part.span()


@cache
def _rule(pattern: bytes) -> "re2._Regexp":
    return re2.compile(pattern)


def _is_prefixed_key(word: bytes) -> bool:
    """A short random tail is as likely a record's id, and a hexadecimal one a hash, unless the prefix tells."""
    match = _PREFIX_AND_TAIL.fullmatch(word)
    if match is None or _IDENTIFIER.match(word):
        return False
    prefix, tail = match.groups()
    if _TELLING_PREFIX.search(prefix) and not is_public_name(prefix):
        is_one_run = re.fullmatch(rb"[A-Za-z0-9]{20,}|[0-9a-f-]{32,}", tail) is not None
        if is_one_run and re.search(rb"\d", tail) and looks_random(tail):
            return True
    return len(tail) >= 30 and _is_scrambled(tail)


def _is_bare_key(word: bytes) -> bool:
    if len(word) not in _BARE_KEY_BYTES or _IDENTIFIER.match(word) or _RECORD_ID.fullmatch(word):
        return False
    if word.startswith(_SYMBOL_OR_ADDRESS):
        return False
    is_in_one_case = (_TAGGED_HEX.fullmatch(word) and not _HASH_TAG.match(word)) or _ONE_CASE_RUN.search(word)
    longest_part = max(word.split(b"."), key=len)  # the parts of a dotted name in code are short
    is_scrambled = len(longest_part) >= 24 and _is_scrambled(longest_part)
    return is_scrambled or bool(is_in_one_case and len(re.findall(rb"\d+", word)) > 3)


def _stands_alone(view: bytes, start: int, end: int) -> bool:
    is_continued = view[end : end + 1] in (b"/", b"+", b"=", b"(")
    return not is_continued and not _BEFORE_OTHER_DATA.search(view[max(start - _LOOK_BEHIND_BYTES, 0) : start])


def _is_scrambled(tail: bytes) -> bool:
    """Whether the case of the letters keeps changing, as it does not in a hash, a UUID or a long name."""
    changes = len(re.findall(rb"[a-z]\d*[A-Z]", tail))
    return changes >= len(tail) / 12 and not _reads_as_a_name(tail) and looks_random(tail)


def _reads_as_a_name(word: bytes) -> bool:
    """Names in code are mostly words. Those with acronyms still have syllables, and common letters."""
    if sum(map(len, re.findall(rb"[A-Z]?[a-z]{3,}|\d{6,}|[_-]", word))) >= 0.7 * len(word):
        return True
    syllables = [each for each in re.findall(rb"[A-Z]?[a-z]{2,}", word) if _SYLLABLE.fullmatch(each)]
    common_letters = len(re.findall(rb"(?i)[etaoinsrlcdmp]", word))
    letters = len(re.findall(rb"[A-Za-z]", word))
    return sum(map(len, syllables)) + common_letters > 1.22 * letters  # about 0.8 in random text
