"""A workspace: a folder of instructions, skills, memory and saved MCP tool lists, as people keep it.

Loading one runs nothing in it and follows no link out of it.
"""

import re
import string
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct

from cache_harness.compiler.front_matter import split_front_matter
from cache_harness.compiler.tools import AgentTool
from cache_harness.core.documents import Document, Key, read_json
from cache_harness.core.errors import UserError
from cache_harness.core.files import read_text
from cache_harness.core.messages import Json

_WORD_CHARACTERS = string.ascii_letters + string.digits + string.punctuation
_SKILL_FOLDERS = (".agents/skills", ".claude/skills", "skills")


@dataclass(frozen=True)
class Note:
    """A skill or a memory: its description stands in the index, and its body is loaded on demand."""

    name: str
    description: str
    body: str


@dataclass(frozen=True)
class Workspace:
    root: Path | None = None
    instructions: str = ""
    skills: tuple[Note, ...] = ()
    memories: tuple[Note, ...] = ()
    mcp_tools: tuple[AgentTool, ...] = ()


class _Annotations(Struct, rename="camel"):
    read_only_hint: bool | None = None


class _McpTool(Struct, rename="camel"):
    name: Annotated[str, Meta(min_length=1)]
    input_schema: Json
    description: str | None = None
    annotations: _Annotations | None = None


def load_workspace(folder: str | PathLike[str]) -> Workspace:
    root = Path(folder)
    if not root.is_dir():
        raise UserError("the workspace is not a folder", file=root, fix="Name the folder that holds AGENTS.md.")
    instruction_files = [*files_in(root, "AGENTS.md"), *files_in(root, "CLAUDE.md")]
    skill_files = [file for skills in _SKILL_FOLDERS for file in files_in(root, f"{skills}/*/SKILL.md")]
    return Workspace(
        root=root,
        instructions=read_text(instruction_files[0]).strip() if instruction_files else "",
        skills=_first_of_each_name(_note(file, file.parent.name) for file in skill_files),
        memories=_first_of_each_name(_note(file, file.stem) for file in files_in(root, "memory/*.md")),
        mcp_tools=tuple(tool for file in files_in(root, "mcp/*.json") for tool in _mcp_tools(file)),
    )


def files_in(root: Path, pattern: str) -> list[Path]:
    """The visible files that match and really lie under `root`, the same on every system: case is ignored."""
    real_root = root.resolve()
    pattern = re.sub(r"[A-Za-z]", lambda letter: f"[{letter[0].upper()}{letter[0].lower()}]", pattern)
    found = (file for file in root.glob(pattern) if file.is_file() and not file.name.startswith("."))
    return sorted((file for file in found if file.resolve().is_relative_to(real_root)), key=Path.as_posix)


def _first_of_each_name(notes: Iterable[Note]) -> tuple[Note, ...]:
    """Tools keep copies of one skill in several folders."""
    by_name: dict[str, Note] = {}
    for note in notes:
        by_name.setdefault(note.name, note)
    return tuple(by_name[name] for name in sorted(by_name))


def _note(file: Path, name: str) -> Note:
    header, body = split_front_matter(read_text(file), file)
    description = " ".join((header.description or _opening(body)).split())
    return Note(unicodedata.normalize("NFC", header.name or name), description, body.strip())


def _opening(body: str) -> str:
    """A note's title and, if prose follows it, the first line of that."""
    lines = [line for line in re.sub(r"(?s)<!--.*?-->", "", body[:4000]).splitlines() if line.strip()]
    if len(lines) > 1 and lines[0].startswith("#") and lines[1][0].isalpha():
        lines[0] += f": {lines[1]}"
    opening = lines[0].lstrip("# ") if lines else ""
    # A word is never cut: the redactor would not know half a secret.
    return opening if len(opening) <= 200 else opening[:200].rstrip(_WORD_CHARACTERS).rstrip()


def _mcp_tools(file: Path) -> Iterator[AgentTool]:
    document = read_json(file)
    at = _list_path(document)
    fix = 'Save the result of `tools/list`: {"tools": [{"name", "description", "inputSchema"}]}.'
    if at is None:
        raise document.error("it has no list of `tools`", fix)
    names = set()
    for index, tool in enumerate(document.convert(list[_McpTool], fix, at)):
        if tool.name in names:
            raise document.error(f"two tools are named {tool.name!r}", "Remove one.", (*at, index))
        names.add(tool.name)
        read_only = bool(tool.annotations and tool.annotations.read_only_hint)
        description = (tool.description or "").strip()
        yield AgentTool(tool.name, description, tool.input_schema, None, read_only, True, file.stem)


def _list_path(document: Document) -> tuple[Key, ...] | None:
    """The list may have been saved bare, or inside its JSON-RPC envelope."""
    match document.data:
        case {"result": {"tools": _}}:
            return ("result", "tools")
        case {"tools": _}:
            return ("tools",)
    return () if isinstance(document.data, list) else None
