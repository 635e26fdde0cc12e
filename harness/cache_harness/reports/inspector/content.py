"""All that the inspector's script is given. Text is worded here, as the terminal reports word it."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from typing import get_args

from msgspec import Struct

from cache_harness.analysis.causes import PREFIX_BREAKS
from cache_harness.analysis.inspection import Fate, fate_of, first_change
from cache_harness.analysis.losses import Loss, Place, kind_of
from cache_harness.analysis.replay import Replay
from cache_harness.analysis.totals import Stats, Total
from cache_harness.core.prompt import Prompt
from cache_harness.core.usage import CacheUsage, Finding, Usage
from cache_harness.reports.inspector.patches import Content, Patch, Patcher
from cache_harness.reports.losses import finding_title, lost_text, place_text
from cache_harness.reports.stats import by_source, figure_notes, headline
from cache_harness.reports.wording import counted, dollars_or_unknown, percent, printable

FATES: tuple[Fate, ...] = get_args(Fate)
REASONS = {
    "tools_changed": "A tool was added, removed or edited. Tools come first, so all that follows was lost too.",
    "tools_reordered": "The same tools were sent in another order.",
    "system_changed": "The system prompt differs from the previous call's, and so the history after it was lost.",
    "history_edited": "A message that had already been sent was changed.",
    "history_truncated": "Earlier messages were dropped or summarised, which moved all that follows them.",
    "key_order": "The same JSON was sent with its keys in another order.",
    "model_changed": "The model changed, and each model has a cache of its own.",
    "params_changed": "A setting changed that is part of the cache's key.",
    "scope_changed": "The cache key, the salt or the provider changed, so earlier entries were out of reach.",
    "expired": "The entry's lifetime ended before this call.",
    "lookback_exceeded": "The last entry lies further behind this call's markers than the provider looks.",
    "no_breakpoint": "No marker asked for this part to be cached.",
    "below_minimum": "The prefix is shorter than the least that this model caches.",
    "invalid_markers": "The provider refuses a request with these cache markers.",
    "provider_miss": "The request allowed a longer read than the provider reported.",
    "unexplained": "Less was read than the previous call left, and the log does not show why.",
}

Tokens = tuple[int, int, int, int]  # read, written, uncached, output


@dataclass(frozen=True)
class Strand:
    """Which calls of a replay make a thread, and what to call them."""

    name: str
    calls: Sequence[int]
    numbers: Sequence[int]
    labels: Sequence[str] = ()
    remark: str = ""
    is_counted: bool = True  # in the summary


class Figures(Struct, frozen=True, rename="camel"):
    source: str
    calls: str
    hit_rate: str
    ceiling: str
    cost: str
    tokens: Tokens


class Cause(Struct, frozen=True):
    title: str
    lost: str
    weight: float  # beside the dearest cause's
    fix: str
    fixable: bool


class Miss(Struct, frozen=True):
    cause: int | None  # its rank in the summary
    title: str
    why: str
    lost: str
    fix: str
    cut: int | None  # the first block that differs from the parent's


class Call(Struct, frozen=True, omit_defaults=True, rename="camel"):
    number: int
    model: str
    facts: list[str]
    parent: int | None = None  # by its position in the page
    reported: Tokens | None = None
    predicted: Tokens | None = None
    failed: bool = False
    label: str = ""
    misses: tuple[Miss, ...] = ()
    patch: Patch | None = None  # to the previous call in the page that has one
    fate_ends: tuple[int, ...] = ()  # in blocks, one for each of `FATES`
    framing_tokens: int = 0  # what the provider adds around the blocks


class Thread(Struct, frozen=True, rename="camel"):
    name: str
    remark: str
    lost_usd: float
    calls: list[Call]


class Page(Struct, frozen=True, kw_only=True):
    subject: str
    headline: str
    notes: list[str]
    totals: list[Figures]
    causes: list[Cause]
    threads: list[Thread]
    paths: list[str]
    contents: list[Content]
    fates: tuple[Fate, ...] = FATES


def page_of(subject: str, replay: Replay, stats: Stats, strands: Sequence[Strand], notes: Sequence[str]) -> Page:
    writer = _ThreadWriter(replay, stats, strands)
    threads = list(map(writer.thread, strands))
    return Page(
        subject=printable(subject),
        headline=headline(stats),
        notes=[printable(note) for note in (*notes, *figure_notes(stats))],
        totals=[_figures(source, total) for source, total in by_source(stats).items()],
        causes=[_cause(loss, stats.causes[0]) for loss in stats.causes],
        threads=threads,
        paths=list(map(printable, writer.patcher.paths)),
        contents=list(writer.patcher.contents),
    )


class _ThreadWriter:
    def __init__(self, replay: Replay, stats: Stats, strands: Sequence[Strand]) -> None:
        self.patcher = Patcher()
        self._replay = replay
        self._ranks = {kind_of(loss): rank for rank, loss in enumerate(stats.causes)}
        in_page_order = (call for strand in strands for call in strand.calls)
        self._positions = {call: position for position, call in enumerate(in_page_order)}

    def thread(self, strand: Strand) -> Thread:
        findings = (finding for call in strand.calls for finding in self._replay.events[call].findings)
        lost_usd = sum(finding.lost_usd or 0 for finding in findings) if strand.is_counted else 0
        calls = [self._call(strand, step) for step in range(len(strand.calls))]
        return Thread(printable(strand.name), strand.remark, lost_usd, calls)

    def _call(self, strand: Strand, step: int) -> Call:
        event = self._replay.events[strand.calls[step]]
        prompt = self._replay.records[event.index].prompt
        return Call(
            number=strand.numbers[step],
            model=printable(event.model),
            facts=self._facts(event),
            parent=None if event.parent is None else self._positions[event.parent],
            reported=_tokens(event.reported) if event.reported else None,
            predicted=_tokens(event.predicted) if event.predicted else None,
            failed=event.failed,
            label=printable(strand.labels[step]) if strand.labels else "",
            misses=tuple(self._miss(finding, event, strand.is_counted) for finding in event.findings),
            patch=self.patcher.patch(prompt.blocks) if prompt else None,
            fate_ends=_fate_ends(event, prompt) if prompt else (),
            framing_tokens=prompt.hidden_tokens + prompt.closing_tokens if prompt else 0,
        )

    def _facts(self, event: CacheUsage) -> list[str]:
        facts = []
        if event.failed:
            facts.append("failed or would be refused")
        elif event.reported or event.predicted:
            facts.append(f"{dollars_or_unknown(event.cost_usd)}, {'measured' if event.reported else 'modelled'}")
        parent_time = None if event.parent is None else self._replay.events[event.parent].time
        if event.time is not None and parent_time is not None and event.time - parent_time >= 1:
            facts.append(f"{event.time - parent_time:,.0f} s after its parent")
        prompt = self._replay.records[event.index].prompt
        if prompt and prompt.automatic_marker and prompt.model.cache == "anthropic":
            facts.append("automatic marker on the last block")
        if (place := Place.of(self._replay, event.index)).file:
            facts.append(printable(place_text(place)))
        return facts

    def _miss(self, finding: Finding, event: CacheUsage, is_counted: bool) -> Miss:
        prompt = self._replay.records[event.index].prompt
        earlier = None if event.parent is None else self._replay.records[event.parent].prompt
        cut = (
            first_change(finding, earlier, prompt)[0] if prompt and earlier and finding.cause in PREFIX_BREAKS else None
        )
        return Miss(
            cause=self._ranks[kind_of(finding)] if is_counted else None,
            title=printable(finding_title(finding)),
            why=REASONS[finding.cause],
            lost=lost_text(finding),
            fix=printable(finding.fix),
            cut=cut,
        )


def _fate_ends(event: CacheUsage, prompt: Prompt) -> tuple[int, ...]:
    blocks = range(len(prompt.blocks))
    return tuple(
        bisect_right(blocks, rank, key=lambda at: FATES.index(fate_of(event, at))) for rank in range(len(FATES))
    )


def _tokens(usage: Usage) -> Tokens:
    return usage.cache_read_tokens, usage.cache_write_tokens, usage.uncached_tokens, usage.output_tokens


def _figures(source: str, total: Total) -> Figures:
    rates = percent(total.hit_rate), percent(total.ceiling_hit_rate)
    return Figures(
        source, counted(total.calls, "call"), *rates, dollars_or_unknown(total.cost_usd), _tokens(total.usage)
    )


def _cause(loss: Loss, dearest: Loss) -> Cause:
    if dearest.lost_usd:
        weight = (loss.lost_usd or 0) / dearest.lost_usd
    else:
        weight = loss.lost_tokens / (dearest.lost_tokens or 1)
    lost = f"{lost_text(loss)} in {counted(loss.calls, 'call')}"
    return Cause(printable(finding_title(loss)), lost, weight, printable(loss.fix), loss.fixable)
