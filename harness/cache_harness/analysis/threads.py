"""Finds each call's parent, the earlier call that it continues, from content alone."""

import functools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice
from operator import attrgetter

from msgspec import Struct
from xxhash import xxh3_128_digest

from cache_harness.core.prompt import DIGEST_BYTES, Block, Prompt, shared_digests

# Common blocks ("Done.", a shared reminder) occur in many threads. Only the latest few are tried.
_CANDIDATES_PER_BLOCK = 8
_BLOCKS_TRIED = 3
_CANDIDATES_FOLLOWED = 256  # many conversations may open with the same words


class Turn(Struct, kw_only=True, eq=False):
    """A call's place in its thread."""

    index: int
    prompt: Prompt
    session: str | None
    # The digests of the prompt's three parts.
    tools: bytes
    system: bytes
    history: bytes
    thread: str = ""
    parent: "Turn | None" = None
    is_sibling: bool = False  # it asks something else in place of its parent's last message
    stored_tokens: int = 0  # what it left in the cache
    time: float = 0

    def extends(self, other: "Turn") -> bool:
        return self.history.startswith(other.history)

    def has_tier_1_of(self, other: "Turn") -> bool:
        return self.tools == other.tools and self.system == other.system


class Threads:
    def __init__(self, numbers: Iterator[int]) -> None:
        self._numbers = numbers
        # The calls that a block was new in, or whose last reply it was; and those with a given whole history.
        self._by_block: defaultdict[bytes, list[Turn]] = defaultdict(list)

    def place(self, index: int, prompt: Prompt, session: str | None, parent: Turn | None = None) -> Turn:
        """Find the call's parent, unless the request named it."""
        tools, system, history = prompt.part_digests()
        turn = Turn(index=index, prompt=prompt, session=session, tools=tools, system=system, history=history)
        parent = parent or _closest(self._candidates(turn), turn)
        if parent and _is_sibling(parent, turn):
            if parent.parent and turn.extends(parent.parent):
                parent = parent.parent
            else:
                turn.is_sibling = True
        turn.parent, turn.thread = parent, parent.thread if parent else self.new_thread()
        return turn

    def new_thread(self) -> str:
        return f"t{next(self._numbers)}"

    def remember(self, turn: Turn) -> None:
        """Let later calls continue `turn`."""
        history = turn.prompt.history
        new: Sequence[Block] = history
        if turn.parent:
            new = history[shared_digests(turn.parent.history, turn.history) :]
            if not turn.extends(turn.parent):
                inherited = {block.digest for block in turn.parent.prompt.history}
                new = [block for block in new if block.digest not in inherited]
        last_reply = islice((block for block in reversed(history) if block.role != "user"), 1)
        for digest in {block.digest for block in (*new, *last_reply, *history[-1:])}:
            self._by_block[digest].append(turn)
        self._by_block[xxh3_128_digest(turn.history)].append(turn)

    def _candidates(self, turn: Turn) -> set[Turn]:
        """The call that `turn` directly follows, and calls that share one of its newest blocks."""
        history = turn.prompt.history
        last_reply = start_of_last_reply(history)
        followed = self._by_block.get(xxh3_128_digest(turn.history[: last_reply * DIGEST_BYTES]), [])
        followed = followed[-_CANDIDATES_FOLLOWED:] if last_reply else []
        found = {earlier for earlier in followed if _is_followed(earlier, turn)}
        replies = others = 0
        for block in reversed(_without_stock_openings(history)):
            turns = self._by_block.get(block.digest)
            if not turns:
                continue
            if block.role in ("assistant", "tool"):
                found.update(turns[-_CANDIDATES_PER_BLOCK:])
                replies += 1
                if replies == _BLOCKS_TRIED:
                    break
            elif block.role == "user" and others < _BLOCKS_TRIED:
                found.update(earlier for earlier in turns[-_CANDIDATES_PER_BLOCK:] if _same_agent(earlier, turn))
                others += 1
        return found


def start_of_last_reply(history: Sequence[Block]) -> int:
    start = len(history)
    while start and history[start - 1].role != "assistant":
        start -= 1
    while start and history[start - 1].role == "assistant":
        start -= 1
    return start


def _without_stock_openings(history: Sequence[Block]) -> Sequence[Block]:
    """A greeting before the user's first word, and a prefill after the last, are the client's text and no reply."""
    start = 1 if history and history[0].role == "assistant" and history[0].kind == "text" else 0
    return history[start : _end_before_prefill(history)]


def _end_before_prefill(history: Sequence[Block]) -> int:
    is_own_message = len(history) > 1 and history[-1].role == "assistant" and history[-2].role != "assistant"
    return len(history) - 1 if is_own_message and history[-1].kind == "text" else len(history)


def has_reply(prompt: Prompt, start: int = 0) -> bool:
    """Whether the model said anything from block `start` of the history on."""
    history = prompt.history
    said = history[start : _end_before_prefill(history)] if start else _without_stock_openings(history)
    return any(block.role == "assistant" for block in said)


def _is_followed(earlier: Turn, turn: Turn) -> bool:
    """`earlier` has all of `turn`'s history up to its last reply."""
    if has_reply(earlier.prompt) or _same_agent(earlier, turn):
        return True
    is_same_session = turn.session is not None and turn.session == earlier.session
    return is_same_session and turn.has_tier_1_of(earlier) and has_reply(turn.prompt)  # only the model has changed


def _same_agent(earlier: Turn, turn: Turn) -> bool:
    """A shared user block alone proves little: a title request quotes the user too."""
    if earlier.prompt.model.cache_name != turn.prompt.model.cache_name:
        return False
    same_tools, same_system = earlier.tools == turn.tools, earlier.system == turn.system
    if has_reply(turn.prompt):
        return same_tools or same_system
    if None not in (turn.session, earlier.session) and turn.session != earlier.session:
        return False
    # Between two opening calls, having no tools or no system prompt is not something in common.
    return turn.has_tier_1_of(earlier) or (same_tools and bool(turn.tools)) or (same_system and bool(turn.system))


def _closest(candidates: set[Turn], turn: Turn) -> Turn | None:
    history = turn.prompt.history
    last_reply = start_of_last_reply(history)
    digests = functools.cache(lambda: {block.digest for block in history})

    def closeness(earlier: Turn) -> tuple[int, ...]:
        is_extended, shared = turn.extends(earlier), len(earlier.history) // DIGEST_BYTES
        if not is_extended:
            shared = len(digests().intersection(map(attrgetter("digest"), earlier.prompt.history)))
        # Stock phrases can make a stranger share more blocks than the call that this one plainly follows.
        follows = is_extended and shared >= last_reply
        same_setup = (
            turn.has_tier_1_of(earlier)
            and earlier.prompt.model.name == turn.prompt.model.name
            and earlier.prompt.settings == turn.prompt.settings
        )
        return (
            turn.session == earlier.session,
            follows,
            follows and same_setup,
            shared,
            is_extended,
            same_setup,
            earlier.index,
        )

    return max(candidates, key=closeness, default=None)


def _is_sibling(parent: Turn, turn: Turn) -> bool:
    """The two differ only after their last reply: a fork, a side call or a new question, and not an edit."""
    if turn.extends(parent):
        return False
    shared = shared_digests(parent.history, turn.history)
    if has_reply(turn.prompt, shared) or has_reply(parent.prompt, shared):
        return False
    # Where entries end at a block's end, text added to the last block loses the entry.
    is_by_block = turn.prompt.model.cache in ("anthropic", "openai")
    return not (is_by_block and any(map(_has_grown, parent.prompt.history[shared:], turn.prompt.history[shared:])))


def _has_grown(old: Block, new: Block) -> bool:
    """`new` is longer, and opens with all of `old`'s text but its last piece. A short text has no other piece."""
    start = old.pieces[: -2 * DIGEST_BYTES]  # the pieces end with the block's own digest
    return old.kind == "text" and len(start) > DIGEST_BYTES and new.pieces.startswith(start) and new.tokens > old.tokens
