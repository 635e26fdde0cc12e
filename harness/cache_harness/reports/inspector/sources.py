"""What the inspector shows of a log, and of a bench run."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import PurePath
from typing import TYPE_CHECKING

from msgspec.structs import replace

from cache_harness.analysis.records import Record
from cache_harness.analysis.replay import Replay
from cache_harness.analysis.totals import Stats, summarise
from cache_harness.core.usage import CacheUsage
from cache_harness.reports.inspector.content import Page, Strand, page_of
from cache_harness.reports.wording import counted

if TYPE_CHECKING:  # `stats` has no need to load the suite
    from cache_harness.suite.bench import PlayedRun

_FILES_NAMED = 3


def log_page(replay: Replay, stats: Stats) -> Page:
    threads = defaultdict[str, list[int]](list)
    for event in replay.events:
        threads[event.thread].append(event.index)
    for calls in threads.values():
        if all(replay.events[call].time is not None for call in calls):
            calls.sort(key=lambda call: replay.events[call].time or 0)
    files = [PurePath(file).name for file in dict.fromkeys(record.file for record in replay.records)]
    subject = ", ".join(files) if len(files) <= _FILES_NAMED else counted(len(files), "file")
    notes = [f"Left out, since they could not be read: {counted(len(replay.damage), 'line')}."] if replay.damage else []
    return page_of(subject, replay, stats, [Strand(name, calls, calls) for name, calls in threads.items()], notes)


def bench_page(runs: Sequence["PlayedRun"]) -> Page:
    """The runs are joined into one replay. The judged ones come first, and only they are in the summary."""
    records: list[Record] = []
    events: list[CacheUsage] = []
    strands = []
    for run in sorted(runs, key=lambda run: not run.is_judged):
        result, start = run.trace.result, len(events)
        name = f"{run.scenario} · {run.provider} · {result.name}"
        records += [Record(model=prompt.model, prompt=prompt) for prompt in run.trace.prompts]
        events += [_moved(event, start, name) for event in result.events]
        remark = "" if run.is_judged else "for comparison"
        strands.append(
            Strand(name, range(start, len(events)), range(result.calls), result.labels, remark, run.is_judged)
        )
    judged = sum(len(strand.calls) for strand in strands if strand.is_counted)
    notes = []
    if not runs:
        notes.append("These scenarios keep totals only, so there are no calls to show: see report.md.")
    elif judged < len(events):
        notes.append("The summary is of the runs that the checks judge. It leaves out those marked “for comparison”.")
    stats = summarise(Replay(records[:judged], events[:judged]))
    return page_of("Bench run", Replay(records, events), stats, strands, notes)


def _moved(event: CacheUsage, start: int, thread: str) -> CacheUsage:
    parent = None if event.parent is None else start + event.parent
    return replace(event, index=start + event.index, parent=parent, thread=thread)
