"""Which part of an agent's context a stretch of text belongs to.

One table of markers reads our own requests and other agents'.
"""

import re
from collections.abc import Iterable, Iterator

from msgspec import Struct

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

    section: str
    start: str
    end: str = ""


BUILT_IN_MARKERS = tuple(SectionMarker(section, f"<{tag}>", f"</{tag}>") for section, tag in _TAGS.items())


def tagged(section: str, text: str) -> str:
    """Wrap `text` so that the breakdown finds it in `section`."""
    tag = _TAGS[section]
    return f"<{tag}>\n{text}\n</{tag}>"


class SectionTable:
    def __init__(self, markers: Iterable[SectionMarker] = BUILT_IN_MARKERS) -> None:
        self._markers = {marker.start: marker for marker in markers}
        self._starts = re.compile("|".join(map(re.escape, sorted(self._markers, key=len, reverse=True))))

    def opens(self, text: str) -> bool:
        return self._starts.match(text) is not None

    def marks(self, text: str) -> bool:
        return self._starts.search(text) is not None

    def marked(self, text: str) -> Iterator[tuple[str, str]]:
        """Each marked stretch of `text`, with its section."""
        found = self._starts.search(text)
        while found:
            marker = self._markers[found.group()]
            closing = text.find(marker.end, found.end()) if marker.end else -1
            following = self._starts.search(text, max(closing, found.end()))
            if closing >= 0:
                stop = closing + len(marker.end)
            else:
                stop = following.start() if following else len(text)
            yield marker.section, text[found.start() : stop]
            found = following
