"""Everything that an agent can reach: its tools, skills and memory, and a search over them."""

import functools
import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import TypeVar

from cache_harness.compiler.tools import AgentTool
from cache_harness.compiler.workspace import Note
from cache_harness.core.errors import UserError

Item = TypeVar("Item", AgentTool, Note)

_NAME_WEIGHT = 3


class Catalogue:
    def __init__(self, skills: Iterable[Note], memories: Iterable[Note], tools: Iterable[AgentTool]) -> None:
        self.skills = sorted(skills, key=lambda note: note.name)
        self.memories = sorted(memories, key=lambda note: note.name)
        self.tools = sorted(tools, key=lambda tool: tool.full_name)
        self.deferred = [tool for tool in self.tools if tool.deferred]
        self.by_full_name = {tool.full_name: tool for tool in self.tools}
        require_unique(tool.full_name for tool in self.tools)

    @property
    def servers(self) -> list[str]:
        """Where the deferred tools come from; "" stands for the agent itself."""
        return sorted({tool.server for tool in self.deferred})


def require_unique(tool_names: Iterable[str]) -> None:
    for name, count in Counter(tool_names).most_common(1):
        if count > 1:
            raise UserError(f"two tools would be named {name!r}", fix="Rename one of them, or its MCP server.")


def search(items: Sequence[Item], query: str, limit: int) -> list[Item]:
    """The items that share the most words with `query`. Rare words and words of a name count for more."""
    wanted = _words(query)
    matches = [
        (item, words) for item in items if (words := (wanted & _words(item.name)) | (wanted & _words(item.description)))
    ]
    frequency = Counter(word for _, words in matches for word in words)

    def rank(match: tuple[Item, frozenset[str]]) -> tuple[float, int]:
        name = _words(match[0].name)
        weights = (
            math.log(1 + len(items) / frequency[word]) * (_NAME_WEIGHT if word in name else 1) for word in match[1]
        )
        return -math.fsum(weights), len(name)

    return [item for item, _ in sorted(matches, key=rank)[:limit]]


@functools.lru_cache(maxsize=16_384)
def _words(text: str) -> frozenset[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).lower()
    return frozenset(word.removesuffix("s") for word in re.findall(r"[^\W_]+", spaced))
