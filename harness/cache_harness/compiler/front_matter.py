"""The name and description at the top of a skill or a memory.

Agents accept much here that YAML does not, such as `description: Use when: ...` or `globs: *.py`. So only our two
fields are read, and a value is YAML only if it is in quotes or folded.
"""

import re
from pathlib import Path

from msgspec import Struct

from cache_harness.core.documents import parse_yaml
from cache_harness.core.errors import UserError

_OPENING = re.compile(r"(?>\s*(?:<!--(?s:.*?)-->\s*|%YAML.*\n)?)-{3,}[^\S\n]*\n")
_CLOSING = re.compile(r"(?m)^(?:-{3,}|\.\.\.)[^\S\n]*$")
_KEY = re.compile(r"""(?m)^[^\S\n]*[{"']*[\w-]+["']? ?:""")
# A value goes on until the next key or comment at the margin.
_FIELD = re.compile(r"(?im)^(name|description) ?:(.*(?:\n(?![\w-]+ ?:|#).*)*)")
_YAML_TEXT = re.compile(r"""(?s)[|>][\d+-]*[ \t]*(?:#[^\n]*)?(?:\n.*)?|(?:"(?:[^"\\]|\\.)*"|(?:'[^']*')+)\s*(?:#.*)?""")
_COMMENT = re.compile(r"(?<!\S)#(?!\S).*")


class FrontMatter(Struct):
    name: str | None = None
    description: str | None = None


def split_front_matter(text: str, file: Path) -> tuple[FrontMatter, str]:
    if not (opening := _OPENING.match(text)):
        return FrontMatter(), text
    start, closing = opening.end(), _CLOSING.search(text, opening.end())
    if not closing and _KEY.match(text, start):
        raise UserError("the front matter is never closed", file=file, line=1, fix="End it with a line of `---`.")
    if not closing or (text[start : closing.start()].strip() and not _KEY.search(text, start, closing.start())):
        return FrontMatter(), text  # the dashes are a horizontal rule
    return _read_fields(text[start : closing.start()], file, opening[0].count("\n") + 1), text[closing.end() :]


def _read_fields(header: str, file: Path, first_line: int) -> FrontMatter:
    values: dict[str, str | None] = {}
    for field in _FIELD.finditer(header):
        key, value, line = field[1].lower(), field[2].strip(), first_line + header.count("\n", 0, field.start())
        if key in values:
            raise UserError(f"duplicate key `{key}`", file=file, line=line, fix="Remove one.")
        if _YAML_TEXT.fullmatch(value):
            values[key] = getattr(_from_yaml(f"{key}: {value}", file, line), key)
        else:
            values[key] = None if value in ("~", "null") else _COMMENT.sub("", value).strip()
    if not values and re.search(r"\b(?:name|description)\W? ?:", header):  # indented, or written as JSON
        return _from_yaml(header, file, first_line)
    return FrontMatter(**values)


def _from_yaml(text: str, file: Path, first_line: int) -> FrontMatter:
    return parse_yaml(text, file, first_line).convert(FrontMatter, "Give `name` and `description` as text.")
