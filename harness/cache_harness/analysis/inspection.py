"""One call in detail: the text that changed, and what the cache did with each block."""

import secrets
from collections.abc import Iterator
from itertools import groupby, takewhile
from typing import Literal

from msgspec import Struct

from cache_harness.analysis.causes import PREFIX_BREAKS
from cache_harness.analysis.losses import Place
from cache_harness.analysis.replay import Replay
from cache_harness.analysis.spending import Spend, spending
from cache_harness.core.errors import UserError
from cache_harness.core.prompt import Block, Marker, Prompt, digests_of, shared_digests
from cache_harness.core.redaction import Redactor
from cache_harness.core.usage import CacheUsage, Finding

_CHARACTERS_BEFORE = 30
_CHARACTERS_AFTER = 42

Fate = Literal["read", "part read", "written", "uncached"]


class Difference(Struct, frozen=True):
    """A text before and after. None where there is no block."""

    was: str | None
    now: str | None


class Stretch(Struct, frozen=True):
    """Neighbouring blocks with one fate. A block with a marker or a finding stands alone."""

    blocks: tuple[Block, ...]
    fate: Fate
    markers: tuple[Marker, ...]
    causes: tuple[str, ...]


class Inspection(Struct, frozen=True, kw_only=True):
    place: Place
    parent: Place | None
    seconds_since_parent: float | None
    event: CacheUsage
    is_upper_bound: bool
    is_simulated: bool
    from_transcript: bool
    lacks_text: bool  # the probe logged the request without it
    findings: list[tuple[Finding, Difference | None]]
    stretches: list[Stretch]
    sections: dict[str, Spend]


def inspect_call(replay: Replay, call: int) -> Inspection:
    if not 0 <= call < len(replay.events):
        raise UserError(f"there is no call {call}", fix=f"Give --call a number from 0 to {len(replay.events) - 1}.")
    event, prompt = replay.events[call], replay.records[call].prompt
    parent = None if event.parent is None else replay.records[event.parent]
    earlier, parent_time = (parent.prompt, parent.time) if parent else (None, None)
    findings, causes_at = [], dict[int, tuple[str, ...]]()
    for finding in event.findings:
        difference = None
        if prompt and earlier and finding.cause in PREFIX_BREAKS:
            position, texts = first_change(finding, earlier, prompt)
            difference = _excerpts(texts) if texts else None
            causes_at[position] = (*causes_at.get(position, ()), finding.cause)
        elif parent and finding.cause == "model_changed":
            difference = Difference(parent.model.name, event.model)
        findings.append((finding, difference))
    return Inspection(
        place=Place.of(replay, call),
        parent=None if event.parent is None else Place.of(replay, event.parent),
        seconds_since_parent=None if event.time is None or parent_time is None else event.time - parent_time,
        event=event,
        is_upper_bound=replay.records[call].model.is_best_effort,
        is_simulated=replay.records[call].simulated,
        from_transcript=replay.records[call].clues is not None,
        lacks_text=prompt is not None and all(block.text is None for block in prompt.blocks),
        findings=findings,
        stretches=list(_stretches(prompt, event, causes_at)) if prompt else [],
        sections=spending(replay, [call]),
    )


def first_change(finding: Finding, parent: Prompt, prompt: Prompt) -> tuple[int, Difference | None]:
    """Where in `prompt` the part that `finding` is about first differs from `parent`'s, and the whole texts."""
    if setting := next((setting for setting in prompt.settings if setting.path == finding.path), None):
        return min(setting.start, len(prompt.blocks) - 1), None
    part = _part_of(finding, prompt)
    before, after = parent.blocks[_parts(parent)[part]], prompt.blocks[_parts(prompt)[part]]
    at = shared_digests(digests_of(before), digests_of(after))
    position = min(_parts(prompt)[part].start + at, len(prompt.blocks) - 1)
    was, now = (blocks[at].text if at < len(blocks) else None for blocks in (before, after))
    if any(block.text is None for block in (*before[at : at + 1], *after[at : at + 1])):
        return position, None  # the log does not keep it
    if was == now:
        return position, None  # what changed is not text, such as an id or a signature
    return position, Difference(was, now)


def _parts(prompt: Prompt) -> dict[str, slice]:
    tools_end, system_end = prompt.tools_end, prompt.system_end
    return {"tools": slice(0, tools_end), "system": slice(tools_end, system_end), "history": slice(system_end, None)}


def _part_of(finding: Finding, prompt: Prompt) -> str:
    if finding.cause != "key_order":
        return finding.cause.partition("_")[0]
    tool_paths = tuple(block.path for block in prompt.blocks[: prompt.tools_end])
    return "tools" if (finding.path or "").startswith(tool_paths) else "history"


def _excerpts(texts: Difference) -> Difference:
    """Around the first character that differs. Secrets go before the cut, since half of one is not recognised."""
    redactor = Redactor(secrets.token_bytes())
    was, now = (text and redactor.redact(text) for text in (texts.was, texts.now))
    offset = sum(takewhile(bool, map(str.__eq__, was or "", now or "")))
    return Difference(_excerpt(was, offset), _excerpt(now, offset))


def _excerpt(text: str | None, offset: int) -> str | None:
    if text is None:
        return None
    start, end = max(offset - _CHARACTERS_BEFORE, 0), offset + _CHARACTERS_AFTER
    return ("…" if start else "") + text[start:end] + ("…" if end < len(text) else "")


def _stretches(prompt: Prompt, event: CacheUsage, causes_at: dict[int, tuple[str, ...]]) -> Iterator[Stretch]:
    last = len(prompt.blocks) - 1

    def markers(at: int) -> tuple[Marker, ...]:
        automatic = (prompt.automatic_marker,) if prompt.automatic_marker and at == last else ()
        return (*prompt.blocks[at].markers, *automatic)

    def likeness(at: int) -> tuple[Fate, bool, int | None]:
        stands_alone = markers(at) or at in causes_at or prompt.blocks[at].role == "system"
        return fate_of(event, at), at < prompt.tools_end, at if stands_alone else None

    for (fate, _, _), group in groupby(range(last + 1), likeness):
        first, *rest = group
        yield Stretch(prompt.blocks[first : first + len(rest) + 1], fate, markers(first), causes_at.get(first, ()))


def fate_of(event: CacheUsage, block: int) -> Fate:
    if block < event.read_blocks:
        return "read" if block + 1 <= event.read_blocks else "part read"
    return "written" if block < event.cached_blocks else "uncached"
