"""Which part of an agent's context a stretch of text belongs to.

One table of markers reads our own requests and other agents'.
"""

import re
from collections.abc import Iterable, Iterator
from typing import Annotated

from msgspec import Meta, Struct

SECTIONS = {
    "tools": "Tool schemas",
    "system": "System prompt",
    "instructions": "Instruction files",
    "skills": "Skills",
    "memory": "Memory",
    "mcp": "MCP",
    "repo_map": "Repo map",
    "conversation": "Conversation",
    "tool_results": "Tool results",
}

# The compiler's own tags.
_TAGS = {
    "instructions": "project_instructions",
    "skills": "skill_context",
    "memory": "memory_context",
    "mcp": "mcp_context",
    "tools": "tool_context",
    "repo_map": "repo_map",
}


class Span(Struct, frozen=True, gc=False, array_like=True):
    section: str
    bytes: int
    tokens: int


class SectionMarker(Struct, frozen=True, forbid_unknown_fields=True):
    """Text from `start` belongs to `section`, up to `end` or, without one, up to the next marker."""

    section: Annotated[str, Meta(min_length=1)]
    start: Annotated[str, Meta(pattern=r"\A[^\r\n]+\Z")]  # text is searched in pieces, which end with lines
    end: str = ""
    opens_line: bool = False  # `start` counts only at the start of a line


# Agents' prompts mention their own tags in passing, so these count only where they open a line.
_AGENT_MARKERS = (
    # Claude Code
    ("instructions", "Codebase and user instructions are shown", "</system-reminder>"),
    ("memory", "Auto-memory is shown below", "</system-reminder>"),
    ("tools", "The following deferred tools are now available", "\n\n"),
    ("mcp", "# MCP Server Instructions", ""),
    ("skills", "The following skills are available", ""),
    ("skills", "Base directory for this skill:", ""),
    # Codex
    ("instructions", "# AGENTS.md instructions for", "</INSTRUCTIONS>"),
    ("skills", "<skills_instructions>", "</skills_instructions>"),
    ("skills", "<skill>", "</skill>"),
    ("tools", "Deferred tool namespaces:", ""),
    ("mcp", "- mcp__", "\n"),
    # Gemini CLI. Its three contexts nest, so each runs up to the next.
    ("memory", "<loaded_context>", ""),
    ("instructions", "<project_context>", ""),
    ("mcp", "The following are instructions provided by the", "---[end of server instructions]---"),
    ("skills", "# Available Agent Skills", "</available_skills>"),
    ("skills", "<activated_skill", "</activated_skill>"),
    # opencode
    ("instructions", "Instructions from: ", ""),
    ("mcp", "<mcp_instructions>", "</mcp_instructions>"),
    ("skills", "Skills provide specialized instructions", "</available_skills>"),
    ("skills", "<available_skills>", "</available_skills>"),
    ("skills", "<skill_content", "</skill_content>"),
    # deepagents
    ("skills", "## Skills System", ""),
    ("memory", "<agent_memory>", "</agent_memory>"),
    ("memory", "<memory_guidelines>", "</memory_guidelines>"),
    # pydantic-ai
    ("skills", '<pyai:context id="capability:', "</pyai:context>"),
    ("skills", '<system><pyai:context id="capability:', "</system>"),
)

BUILT_IN_MARKERS = (
    *(SectionMarker(section, f"<{tag}>", f"</{tag}>") for section, tag in _TAGS.items()),
    *(SectionMarker(section, start, end, opens_line=True) for section, start, end in _AGENT_MARKERS),
)


def tagged(section: str, text: str) -> str:
    """Wrap `text` so that the breakdown finds it in `section`."""
    tag = _TAGS[section]
    return f"<{tag}>\n{text}\n</{tag}>"


class SectionTable:
    def __init__(self, markers: Iterable[SectionMarker] = BUILT_IN_MARKERS) -> None:
        self._markers = {marker.start: marker for marker in markers}
        anywhere = _any_of(start for start, marker in self._markers.items() if not marker.opens_line)
        opening = _any_of(start for start, marker in self._markers.items() if marker.opens_line)
        self._starts = re.compile(f"{anywhere}|^(?:{opening})", re.MULTILINE)
        # `marks` sees all new text. A pattern with a fixed first character is searched several times as fast.
        self._anywhere = re.compile(anywhere)
        self._after_newline = re.compile(f"\n(?:{opening})")

    def opens(self, text: str) -> bool:
        return self._starts.match(text) is not None

    def marks(self, text: str) -> bool:
        return bool(self._anywhere.search(text) or self._after_newline.search("\n" + text))

    def marked(self, text: str) -> Iterator[tuple[str, str]]:
        """Each marked stretch of `text`, with its section."""
        found = self._starts.search(text)
        while found:
            marker = self._markers[found.group()]
            closing = text.find(marker.end, found.end()) if marker.end else -1
            following = self._starts.search(text, max(closing, found.end()))
            open_end = following.start() if following else len(text)
            stop = closing + len(marker.end) if closing >= 0 else open_end
            yield marker.section, text[found.start() : stop]
            found = following


def _any_of(starts: Iterable[str]) -> str:
    """A pattern for the longest of `starts` that fits. With none, it matches nothing."""
    return "|".join(map(re.escape, sorted(starts, key=len, reverse=True))) or "(?!)"
