"""Find secrets that have no format of their own by what stands before them: a name, an option, a header, a URL."""

import re
from collections.abc import Iterator
from functools import cache

import re2

Span = tuple[int, int]

_SECRET_WORD = rb"(?:pass(?:word|wd|phrase)?|pwd|secret|token|key(?:_base|-data)?|credentials?|auth|sig(?:nature)?)"
_LABEL = re.compile(
    _SECRET_WORD + rb"(?:_?\d{1,2}|_(?:prod|production|live|dev|staging|old|new|b64|base64))?(?:"
    rb"""\\*["']?,?\s+\\*["']?value\\*["']?[:=] *"""  # a name and a value as two fields
    rb"""|\\*["']?\]?(?:: *&?str(?:ing)? *=|[ \t]*(?::=|=>|=|:(?!:)))[ \t]*"""
    rb"""(?:(?<= )[|>][+-]?[ \r]*\n\s+)?"""  # a YAML block
    rb"""|\\*["']?[\])]? (?:\|\||\?\?|or) (?=\\*["'])"""  # a fallback for a setting
    rb"""|\\*["'], *|>| is:? +| +)"""
)
_NAME = re.compile(rb"[\w-]*")
_PASSWORD_NAME = re.compile(rb"(?i:pass(?:word|wd|phrase)|secret(?:_?key)?|[_.-](?:pass|pwd))_?\d*$|[a-z]Pass$|^Pwd$")
_TOKEN_NAME = re.compile(
    rb"(?i)secret|pass|token|credential|auth|^sig$|-signature|key-data"
    rb"|(?:api|access|account|private|signing|encryption|master|licen[cs]e|subscription|app|admin|service)[_.-]?key"
)
_PUBLIC_NAME = re.compile(
    rb"(?i)pub(?:lic|lishable)?[_.-]?key|cache|idempotency|page|next|continuation|gpg|websocket|bypass"
)
_QUOTED = re.compile(
    rb"""(?:(?:\[\]byte|Buffer\.from|String::from|SecretStr)\()?"""  # a literal in a wrapper
    rb"""[bru]?(?:\\{1,7}["']([^"'\n]*?)\\{1,7}["']|"((?:[^"\\\n]|\\.)*+)"|'([^'\n]*+)'|`([^`\n]*+)`)"""
)
# A bare value ends where the next parameter or a closing tag begins.
_BARE = re.compile(rb"""(?:(?![&;,][\w-]{1,40}[=:]|</|\\{1,7}["'])[^\x00-\x20"'`])++""")
_STAND_IN = re.compile(
    rb"(?i)\x01|example|placeholder|redacted|change[_-]?(?:me|this)|(?:\b|_)(?:your|dummy|fake)[_ -]|x{6}|\*{3}|\.\.\."
)
_REFERENCE = re.compile(
    rb"\$[{(]|\$[A-Z_][A-Z_0-9]*$|\$[a-z_]+$|\{\{|\{[\w.]*\}|%\(|%\w+%$|(?:\w*_)?%[srd]$|<[\w -]+>$|~?\.{0,2}/[a-z._/-]+$|\w+://"
)
_CODE = re.compile(rb"[*&!(\[{-]*[A-Za-z_][\w.]*(?:[(\[<].*|(?:\.|->|::|\?\.)[A-Za-z_]+\d{0,3}[!?]?)$")
_WORDS = re.compile(
    rb"(?:(?:[A-Z][a-z]++|[a-z]{2,}+|[A-Z]{2,}(?![a-z]))\d{0,5}+|[_./:=-]++(?:[a-z]?\d{1,4}+(?![A-Za-z]))?)++"
)
_DIGITS_AMONG_LETTERS = re.compile(rb"(?=.*\d[A-Za-z]+\d)(?:[A-Z0-9]{16,}|[a-z0-9]{20,})")
_LETTER = re.compile(rb"[A-Za-z]")
_ABOUT_SECRETS = re.compile(rb"(?i)[a-z _.:-]*(?:pass|pwd|secret|token|key)[a-z _.:-]*|none|null|true|false|string")

# Group 1 of each is a secret, unless it is a stand-in or a reference to one.
_POSITIONS = (
    rb"""://[^\s:/@"'\x01]*:([^\s/"'`]{3,})@[\w\[]""",
    rb"""://([\w-]{24,})(?::[\w-]*)?@\w""",
    rb"""(?i:\bbearer|authorization\\*["']?\]? *[:=,]? *\\*["']?(?:basic|token|bot|api-?key|key))"""
    rb""" +([\w.~+/|-]*[\w~+/-]=*)""",
    rb"""\bcurl\b[^\n]{0,300}? (?:-u|--user)[ =]?\\*["']?[^\s:]*:([^\s"'\\]{4,})""",
    rb"""\b(?:mysql\w*|mariadb)\b[^\n]{0,200}? -p\\*["']?([^\s"'\\]{4,})""",
    rb"""\b(?:sshpass|docker login|redis-cli)\b[^\n]{0,200}? -[pa] +\\*["']?([^\s"'\\]{6,})""",
    rb"""(?i:\b(?:user|role|grant)\b[^\n]{1,80}? (?:identified by|password)) '([^'\n]{4,})'""",
    rb"""(?i:\b(?:log_?in|authenticate|\w*basic_?auth)\(|getConnection\([^,()\n]{1,200},)"""
    rb"""[^,()\n]{0,80}(?i:["']|user|name|mail), *\\*["']([^"'\\\n]{6,})\\*["']\)""",
    rb"""(?i:\bcookie:[^\n]{0,300}?(?:session|sess|sid)[\w.-]{0,10})=([\w.%+/=-]{16,})""",
)
# Commands that sign in or store a secret. They put it in many places, so any random argument is taken for it.
_SECRET_COMMAND = re.compile(
    rb"(?:(?P<signs_in> log-?in| sign-?in)|[ -]authtoken|[ :]secrets?[ :](?:set|put|add|create)"
    rb"|[ -](?:put|create)-secret[\w-]*)(?: +[^\s|;&]+){0,7}"
)
_ARGUMENT = re.compile(rb"""(?<![iI][dD])[ ="']((?:\w{1,8}[._-])?[A-Za-z0-9+]{16,}[\w+-]*=*)(?![^\s"'`\\])""")


def labelled_spans(view: bytes) -> Iterator[Span]:
    any_position, position_rules = _rules()
    yield from _named_spans(view)
    yield from _argument_spans(view)
    for index in any_position.Match(view) or ():
        for match in position_rules[index].finditer(view):
            value = match[1]
            follows_word = match[0][: -len(value)].lower().rstrip().endswith((b"bearer", b"token", b"key"))
            if _is_literal(value) and (not follows_word or (len(value) >= 12 and looks_random(value))):
                yield match.span(1)


def is_stand_in(value: bytes) -> bool:
    """Whether this is what documentation writes in place of a secret."""
    return _STAND_IN.search(value) is not None


def is_public_name(name: bytes) -> bool:
    return _PUBLIC_NAME.search(name) is not None


def looks_random(value: bytes) -> bool:
    """Whether this is not made of words, as names, paths and numbers are."""
    if b" " in value or not _LETTER.search(value) or len(set(value)) < 6:
        return False
    if _WORDS.fullmatch(value) is None or _DIGITS_AMONG_LETTERS.fullmatch(value):
        return True
    words = re.findall(rb"[A-Z]?[a-z]+|[A-Z]+|\d+", value)
    return len(value) < 3.2 * len(words)


@cache
def _rules() -> tuple["re2.Set", list["re2._Regexp"]]:
    any_position = re2.Set.SearchSet()
    for pattern in _POSITIONS:
        any_position.Add(pattern)
    any_position.Compile()
    return any_position, [re2.compile(pattern) for pattern in _POSITIONS]


def _argument_spans(view: bytes) -> Iterator[Span]:
    for command in _SECRET_COMMAND.finditer(view):
        for argument in _ARGUMENT.finditer(view, *command.span()):
            value = argument[1]
            is_hash_in_prose = command["signs_in"] and re.fullmatch(rb"[0-9a-f]+", value)
            if _is_literal(value) and looks_random(value) and not is_hash_in_prose:
                yield argument.span(1)


def _named_spans(view: bytes) -> Iterator[Span]:
    lowered, position = view.lower(), 0
    while label := _LABEL.search(lowered, position):
        position = label.end()
        quoted = _QUOTED.match(view, position)
        match = quoted or _BARE.match(view, position)
        if match is None:
            continue
        start, end = match.span(match.lastindex or 0)
        name, link = _split_label(view, label.start(), label.end())
        value = view[start:end] if quoted else _trimmed(view[start:end], is_variable=name.isupper() and link == b"=")
        if len(value) >= 6 and _is_secret(name, link, value, is_quoted=quoted is not None):
            yield start, start + len(value)
            position = end
        elif not quoted:
            position = max(position, end - 64)  # the value may end in another label, but is not read over and over


def _split_label(view: bytes, start: int, end: int) -> tuple[bytes, bytes]:
    """The whole name that ends in a telling word, and what links it to its value."""
    words = view[max(start - 40, 0) : start]
    if words.lower().endswith((b"api ", b"access ", b"secret ")):  # as prose writes a name
        words = words[:-1]
    before = _NAME.match(words[::-1])
    after = _NAME.match(view, start, end)
    assert before and after  # the pattern also matches nothing
    return before[0][::-1] + after[0], view[after.end() : end]


def _trimmed(value: bytes, *, is_variable: bool) -> bytes:
    """A bare value without the punctuation of the sentence or code around it."""
    return value.rstrip(b";,") if is_variable else value.rstrip(b".,;:)]}>\\")


def _is_literal(value: bytes) -> bool:
    return not (is_stand_in(value) or _REFERENCE.match(value) or _ABOUT_SECRETS.fullmatch(value))


def _is_secret(name: bytes, link: bytes, value: bytes, *, is_quoted: bool) -> bool:
    is_variable = name.isupper() and link == b"="
    is_option = name.startswith(b"--")
    if not _is_literal(value) or is_public_name(name):
        return False
    if not is_quoted and _CODE.match(value) and not looks_random(re.split(rb"[(\[<]", value)[0]) and not is_variable:
        return False
    is_assigned = is_option or link == b">" or b"=" in link or b":" in link
    if _PASSWORD_NAME.search(name):
        if is_assigned and (is_quoted or is_variable):
            return _is_password(value, is_quoted=is_quoted)
        return re.search(rb"[A-Za-z].*\d|\d.*[A-Za-z]", value[:80]) is not None or _is_token(value, 12)
    if _TOKEN_NAME.search(name) or (name.isupper() and name.endswith(b"_KEY")):
        return _is_token(value, 12 if is_assigned else 20)
    # A plain "key" is mostly a dictionary's, and often a hash or a UUID.
    is_mixed_case = value not in (value.lower(), value.upper())
    return name.lower().endswith(b"key") and is_assigned and is_mixed_case and _is_token(value, 24)


def _is_password(value: bytes, *, is_quoted: bool) -> bool:
    if not is_quoted:
        return re.match(rb"[a-z_.]+[(\[]$", value) is None
    is_sentence = b" " in value and (value[:1].isupper() or value[:1] in b" ,+)" or value.endswith((b" ", b".")))
    return not is_sentence


def _is_token(value: bytes, min_bytes: int) -> bool:
    has_token_letters = re.fullmatch(rb"[\w+/=.~:|%!@#$^&*\\-]+", value) is not None
    return len(value) >= min_bytes and has_token_letters and looks_random(value)
