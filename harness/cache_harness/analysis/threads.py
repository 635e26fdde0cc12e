"""Finds each call's parent, the earlier call that it continues, from content alone."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby, islice

from msgspec import Struct

from cache_harness.core.models import canonical_name
from cache_harness.core.prompt import Block, Prompt, digests_of, shared_digests

# Common blocks ("Done.", a shared reminder) occur in many threads. Only the latest few are tried.
_CANDIDATES_PER_BLOCK = 8
_BLOCKS_TRIED = 3


class Turn(Struct, kw_only=True, eq=False):
    """A call's place in its thread."""

    index: int
    thread: str
    prompt: Prompt
    session: str | None
    parent: "Turn | None" = None
    is_sibling: bool = False  # it asks something else in place of its parent's last message


class Threads:
    def __init__(self) -> None:
        self._count = 0
        # The calls that a block was new in, or whose last reply it was.
        self._by_block: defaultdict[bytes, list[Turn]] = defaultdict(list)

    def place(self, index: int, prompt: Prompt, session: str | None) -> Turn:
        history = digests_of(prompt.history)
        parent = max(
            self._candidates(prompt, session),
            key=lambda candidate: _closeness(candidate, prompt, history, session),
            default=None,
        )
        if parent is None:
            return Turn(index=index, thread=self.new_thread(), prompt=prompt, session=session)
        is_sibling = _is_sibling(parent.prompt, prompt, history)
        if is_sibling and parent.parent and history.startswith(digests_of(parent.parent.prompt.history)):
            parent, is_sibling = parent.parent, False
        return Turn(
            index=index, thread=parent.thread, prompt=prompt, session=session, parent=parent, is_sibling=is_sibling
        )

    def new_thread(self) -> str:
        self._count += 1
        return f"t{self._count}"

    def remember(self, turn: Turn) -> None:
        """Let later calls continue `turn`."""
        history = turn.prompt.history
        new = history
        if turn.parent:
            earlier = turn.parent.prompt.history
            new = history[shared_digests(digests_of(earlier), digests_of(history)) :]
            if len(new) + len(earlier) != len(history):
                inherited = {block.digest for block in earlier}
                new = tuple(block for block in new if block.digest not in inherited)
        last_reply = islice((block for block in reversed(history) if block.role != "user"), 1)
        for digest in {block.digest for block in (*new, *last_reply, *history[-1:])}:
            self._by_block[digest].append(turn)

    def _candidates(self, prompt: Prompt, session: str | None) -> set[Turn]:
        """Calls that share one of the newest blocks of `prompt` that were seen before."""
        found: set[Turn] = set()
        replies = others = 0
        for block in reversed(prompt.history):
            turns = self._by_block.get(block.digest)
            if not turns:
                continue
            if block.role in ("assistant", "tool"):
                found.update(turns[-_CANDIDATES_PER_BLOCK:])
                replies += 1
                if replies == _BLOCKS_TRIED:
                    break
            elif block.role == "user" and others < _BLOCKS_TRIED:
                found.update(t for t in turns[-_CANDIDATES_PER_BLOCK:] if _same_agent(t, prompt, session))
                others += 1
        return found


def _has_reply(prompt: Prompt, start: int = 0) -> bool:
    return any(block.role == "assistant" for block in prompt.blocks[prompt.system_end + start :])


def _same_agent(earlier: Turn, prompt: Prompt, session: str | None) -> bool:
    """A shared user block alone proves little: a title request quotes the user too."""
    other = earlier.prompt
    if canonical_name(other.model.name) != canonical_name(prompt.model.name):
        return False
    continues = _has_reply(prompt)
    if not continues and None not in (session, earlier.session) and session != earlier.session:
        return False
    tools, system = slice(prompt.tools_end), slice(prompt.tools_end, prompt.system_end)
    same_tools = digests_of(other.blocks[: other.tools_end]) == digests_of(prompt.blocks[tools])
    same_system = digests_of(other.blocks[other.tools_end : other.system_end]) == digests_of(prompt.blocks[system])
    if continues or (same_tools and same_system):
        return same_tools or same_system
    # Between two opening calls, having no tools or no system prompt is not something in common.
    return (same_tools and prompt.tools_end > 0) or (same_system and prompt.system_end > prompt.tools_end)


def _closeness(earlier: Turn, prompt: Prompt, history: bytes, session: str | None) -> tuple[int, ...]:
    other = earlier.prompt
    is_extended = history.startswith(digests_of(other.history))
    if is_extended:
        shared = len(other.history)
    else:
        digests = {block.digest for block in prompt.history}
        shared = sum(block.digest in digests for block in other.history)
        shared = min(shared, len(digests))
    same_setup = (
        other.model.name == prompt.model.name
        and other.settings == prompt.settings
        and digests_of(other.blocks[: other.system_end]) == digests_of(prompt.blocks[: prompt.system_end])
    )
    # Stock phrases can make a stranger share more blocks than the call that this one plainly follows.
    follows = is_extended and _count_replies(prompt.history[len(other.history) :]) <= 1
    return session == earlier.session, follows, shared, is_extended, same_setup, earlier.index


def _count_replies(blocks: Sequence[Block]) -> int:
    return sum(role == "assistant" for role, _ in groupby(block.role for block in blocks))


def _is_sibling(parent: Prompt, prompt: Prompt, history: bytes) -> bool:
    """The two differ only after their last reply: a fork, a side call or a new question, and not an edit."""
    shared = shared_digests(digests_of(parent.history), history)
    return shared < len(parent.history) and not _has_reply(prompt, shared) and not _has_reply(parent, shared)
