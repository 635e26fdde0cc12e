"""What the simulated model says, and to which requests."""

import re
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field

from cache_harness.core.messages import Json, Message, Text, ToolCall
from cache_harness.core.prompt import Prompt

# Agents ask for these on the side, sometimes with their whole tool list and history.
_SIDE_SYSTEM = re.compile(r"title generator|Task Routing AI|cc_is_subagent=true", re.I)
# An agent with tools may say this of its own work, though hardly as its first words.
_ASKS_FOR_TITLE = re.compile(r"generate (?:a )?(?:\w+ ){0,3}title", re.I)
_NAMES_TITLE = re.compile(r"\btitle\b", re.I)
_SIDE_QUESTION = re.compile(r"\s*(?:CRITICAL: Respond with TEXT ONLY|You are performing a CONTEXT CHECKPOINT)")


@dataclass(frozen=True)
class Use:
    """A scripted tool call."""

    tool: str
    arguments: Json = field(default_factory=dict)


# A reply is words, one tool call, or several calls at once.
Reply = str | Use | tuple[Use, ...]


class Script:
    """Replies for the agent's main thread. Titles, routers and sub-agents use up none of them."""

    def __init__(self, replies: Iterable[Reply] = ()) -> None:
        self.unused: deque[Reply] = deque(replies)
        self.not_offered: list[str] = []  # tools that the script called, and that the request did not have
        self.passed_over = 0  # requests with tools that came while a call awaited its result
        self._last: Prompt | None = None
        self._awaited: list[ToolCall] = []
        self._calls_made = 0
        self._agent_has_tools = False

    def begin(self, replies: Iterable[Reply]) -> None:
        """Start on the replies to a new command."""
        self.unused, self._awaited, self.passed_over = deque(replies), [], 0

    def is_main(self, prompt: Prompt) -> bool:
        """`prompt` must have its text."""
        if _says_it_is_aside(prompt):
            return False
        if self._last and _continues(prompt, self._last):
            return True
        if self._awaited:  # only the thread that made a call can answer it; Gemini's results may go by name
            keys = {key for call in self._awaited for key in (call.id, call.name)}
            answers = any(block.call_id in keys for block in prompt.history if block.role != "assistant")
            self.passed_over += not answers and prompt.tools_end > 0
            return answers
        needs_tools = self._agent_has_tools or not all(isinstance(reply, str) for reply in self.unused)
        return prompt.tools_end > 0 or not needs_tools

    def reply_to(self, prompt: Prompt) -> Message | None:
        """The next reply for a request of the main thread, or None once the script has run out."""
        self._agent_has_tools |= prompt.tools_end > 0
        self._last, self._awaited, self.passed_over = prompt, [], 0
        if not self.unused:
            return None
        reply = self.unused.popleft()
        if isinstance(reply, str):
            return Message("assistant", (Text(reply),))
        offered = {block.name for block in prompt.blocks if block.kind == "tool"}
        offered.update(name for block in prompt.history for name in block.reveals)
        for use in reply if isinstance(reply, tuple) else (reply,):
            self._calls_made += 1
            self._awaited.append(ToolCall(f"call_{self._calls_made:04}", use.tool, use.arguments))
            if use.tool not in offered:
                self.not_offered.append(use.tool)
        return Message("assistant", tuple(self._awaited))


def _says_it_is_aside(prompt: Prompt) -> bool:
    openings = [(block.text or "")[:400] for block in prompt.blocks[prompt.tools_end : prompt.system_end]]
    question = (prompt.history[-1].text or "") if prompt.history else ""
    if any(map(_SIDE_SYSTEM.search, openings)) or _SIDE_QUESTION.match(question):
        return True
    return any(map(_ASKS_FOR_TITLE.match if prompt.tools_end else _ASKS_FOR_TITLE.search, openings))


def _continues(prompt: Prompt, earlier: Prompt) -> bool:
    """It goes on from that history, and still has the tools or else the system prompt."""
    tools, system, history = prompt.part_digests()
    old_tools, old_system, old_history = earlier.part_digests()
    goes_on = history.startswith(old_history) and history != old_history
    if not goes_on or (old_tools and not tools and _NAMES_TITLE.search(prompt.history[-1].text or "")):
        return False
    return system == old_system or (tools == old_tools and bool(tools))
