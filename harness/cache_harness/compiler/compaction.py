"""Shortens a long history in one large step, so that the cache is lost rarely and rebuilt small."""

import json
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate

from msgspec.structs import replace

from cache_harness.compiler.budget import Omission
from cache_harness.compiler.compiler import Compiler
from cache_harness.compiler.gateways import schema_load
from cache_harness.compiler.shortening import one_line
from cache_harness.compiler.state import State
from cache_harness.core.messages import Message, Part, Text, Tool, ToolCall, ToolResult

# The messages that go, and how many tokens their summary may take.
Summariser = Callable[[Sequence[Message], int], str]

LEAST_TOKENS = 150  # what the leanest compaction adds: the mode, frames and an empty summary

# The shares of the history's room that a compaction keeps.
_RECENT_SHARE, _LOADS_SHARE, _SUMMARY_SHARE = 1 / 5, 1 / 8, 1 / 12
_LINE_CHARACTERS = 200
_SUMMARY_TAG = "<summary>"
_UNLOADED = "unloaded in a compaction"
_CHARACTERS_PER_TOKEN = 2.5  # few enough for most text on any tokenizer


def compacted(
    state: State, sizes: Sequence[int], room: int, compiler: Compiler, summarise: Summariser, keeps_reply: bool
) -> State:
    """`state` with its older messages replaced by one. `room` is how many tokens a history may have.

    Without `keeps_reply`, only the newest message stays: for when there is no room for the last reply beside it.
    """
    start = _start_of_recent(state.messages, sizes, room * _RECENT_SHARE) if keeps_reply else len(sizes) - 1
    if not start:
        return state
    ask = state.latest_ask
    if keeps_reply:
        recent = [compiler.provider.api.after_edit(message) for message in state.messages[start:]]
    else:
        recent = [_as_words(state.messages[-1])]
        room, ask = _room_beside(recent[0], state, room, compiler)
    still_there = {part.text for message in recent for part in message.parts if not isinstance(part, ToolCall)}
    loads, left_out = _loads_that_fit(state, still_there, room * _LOADS_SHARE, compiler.meter.count)
    left_out += [
        Omission(schema_load(name), compiler.meter.count(json.dumps(tool.schema)), _UNLOADED)
        for name, tool in _revealed(state.messages[:start]).items()
        if name not in _revealed(recent)
    ]

    kept_whole = {*state.pinned, *state.loads.values()}  # these need no summary
    gone = [
        replace(message, parts=tuple(p for p in message.parts if not (isinstance(p, Text) and p.text in kept_whole)))
        for message in state.messages[:start]
    ]
    summary_tokens = int(room * _SUMMARY_SHARE)
    summary = compiler.meter.fitting(summarise([each for each in gone if each.parts], summary_tokens), summary_tokens)
    reload = [f"No longer loaded: {', '.join(each.what for each in left_out)}."] if left_out else []
    summary = "\n".join([_SUMMARY_TAG, summary, *reload, "</summary>"])

    texts = dict.fromkeys([state.task, *state.pinned, *loads.values(), summary, ask])
    parts = [Text(text) for text in texts if text and text not in still_there]
    opening = Message("user", (*parts, Text(state.mode.instructions)))
    messages = [opening, *recent] if keeps_reply else [Message("user", opening.parts + recent[0].parts)]
    why = f"summarised in compaction {state.compactions + 1}"
    return replace(
        state,
        messages=messages,
        loads=loads,
        compactions=state.compactions + 1,
        omissions=[*state.omissions, Omission(f"{start} earlier messages", sum(sizes[:start]), why), *left_out],
    )


def outline(messages: Sequence[Message], max_tokens: int) -> str:
    """The default summariser: a line for each thing said or called, and the newest that fit."""
    lines = [line for message in messages for line in _outline_of(message)][::-1]
    lengths = accumulate(len(line) + 1 for line in lines)
    kept = [line for line, length in zip(lines, lengths, strict=True) if length <= max_tokens * _CHARACTERS_PER_TOKEN]
    return "\n".join(kept[::-1])


def _outline_of(message: Message) -> Iterator[str]:
    for part in message.parts:
        if isinstance(part, ToolCall):
            yield one_line(f"Called {part.name} {json.dumps(part.arguments, ensure_ascii=False)}", _LINE_CHARACTERS)
        elif isinstance(part, Text) and part.text.startswith(_SUMMARY_TAG):
            yield from part.text.splitlines()[1:-1]
        elif isinstance(part, Text) and not part.text.startswith("<mode>"):
            yield one_line(f"{'User' if message.role == 'user' else 'You'}: {part.text}", _LINE_CHARACTERS)


def _room_beside(newest: Message, state: State, room: int, compiler: Compiler) -> tuple[int, str]:
    """What is left for a summary and loads; and the user's latest words, unless they too must be summarised."""
    there, count = {part.text for part in newest.parts if isinstance(part, Text)}, compiler.meter.count
    kept = {state.task, *state.pinned} - there
    room -= compiler.meter.message_tokens(newest) + sum(map(count, kept)) + LEAST_TOKENS
    ask_tokens = 0 if state.latest_ask in there | kept else count(state.latest_ask)
    return (room - ask_tokens, state.latest_ask) if ask_tokens <= room else (max(room, 0), "")


def _as_words(message: Message) -> Message:
    """A result cannot be sent without its call."""
    parts: list[Part] = []
    for part in message.parts:
        parts += [Text(f"{part.name} returned:"), Text(part.text)] if isinstance(part, ToolResult) else [part]
    return Message(message.role, tuple(parts))


def _revealed(messages: Sequence[Message]) -> dict[str, Tool]:
    """The tools that the provider's own loading has found. They go with the result that found them."""
    return {tool.name: tool for message in messages for result in message.tool_results for tool in result.reveals}


def _start_of_recent(messages: Sequence[Message], sizes: Sequence[int], tokens: float) -> int | None:
    """The earliest reply from which the rest fits, and at least the last. A call is never cut from its result."""
    start = None
    for index, size in zip(range(len(messages) - 1, 0, -1), accumulate(reversed(sizes)), strict=False):
        if messages[index].role == "assistant":
            if start is not None and size > tokens:
                break
            start = index
    return start


def _loads_that_fit(
    state: State, still_there: set[str], tokens: float, count: Callable[[str], int]
) -> tuple[dict[str, str], list[Omission]]:
    kept, left_out = {}, []
    for name, text in reversed(state.loads.items()):
        size = 0 if text in still_there else count(text)
        if size <= tokens:
            kept[name], tokens = text, tokens - size
        else:
            left_out.append(Omission(name, size, _UNLOADED))
    return dict(reversed(kept.items())), left_out
