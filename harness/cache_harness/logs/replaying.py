"""From log files to events: both of replay's stages, and what went wrong on the way."""

import gc
import os
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from cache_harness.analysis.records import Record, read_record
from cache_harness.analysis.replay import Replay, fold
from cache_harness.core.errors import UserError
from cache_harness.core.processes import in_new_process
from cache_harness.core.sections import SectionMarker
from cache_harness.core.tokens import load_tokenizer
from cache_harness.logs.chunks import Chunk, Paths, lines_of, log_files, share_out
from cache_harness.logs.probe_format import is_probe_log
from cache_harness.logs.probe_reading import LATEST_RUN, ProbeCalls, read_probe_log
from cache_harness.logs.reading import call_in
from cache_harness.providers.parser import Parser

# A worker must first load the vocabulary and meet the history, so less than this is not worth one.
BYTES_PER_WORKER = 80_000_000
_LINES_PER_PROGRESS = 200
_RUNS_SUGGESTED = 5

Progress = Callable[[str], None]


@dataclass(frozen=True)
class ReadOptions:
    keep_text: bool = False
    markers: tuple[SectionMarker, ...] = ()
    run: str | None = None  # one run of a probe log, or "latest"; None for all
    tokenizer: str | None = None  # count as another model would. A probe's log keeps the counts that it has


@dataclass
class Batch:
    """What one chunk held. Lines are counted from the chunk's start."""

    chunk: Chunk
    lines: int = 0
    records: list[Record] = field(default_factory=list)
    damage: list[UserError] = field(default_factory=list)


def replay_logs(paths: Paths, options: ReadOptions | None = None, progress: Progress = lambda _: None) -> Replay:
    paths, options = list(paths), options or ReadOptions()
    with _no_cycle_collection():
        files = log_files(paths)
        probed = {file: read_probe_log(file, options.run) for file in files if is_probe_log(file)}
        _check_run(options.run, probed)
        shares = share_out([file for file in files if file not in probed], _cores(), BYTES_PER_WORKER)
        records, damage = _joined(_read_on_all_cores(shares, options, progress))
        if probed:
            positions = {str(file): position for position, file in enumerate(files)}
            records += [record for calls in probed.values() for record in calls.records]
            records.sort(key=lambda record: positions[record.file])
            damage += [error for calls in probed.values() for error in calls.damage]
        if not records:
            fix = "Check that the agent's requests were logged."
            raise damage[0] if damage else UserError("the log has no calls", file=paths[0] if paths else None, fix=fix)
        progress(f"Replaying {len(records):,} calls")
        replayed = fold(records, [record for calls in probed.values() for record in calls.background])
    unknown = {record.model.name: record.model for record in replayed.records if not record.model.known}
    notes = [warning for calls in probed.values() for warning in calls.warnings]
    notes += [model.unknown_warning for model in unknown.values()]
    return replace(replayed, warnings=tuple(notes), damage=tuple(damage))


def replay_whole(logs: Paths) -> Replay:
    """For scripts, which have no stderr to watch: damage raises, and warnings are Python's."""
    replay = replay_logs(logs)
    if replay.damage:
        raise replay.damage[0]
    for warning in replay.warnings:
        warnings.warn(warning, stacklevel=3)
    return replay


def read_share(chunks: Sequence[Chunk], options: ReadOptions, progress: Progress = lambda _: None) -> list[Batch]:
    """Replay's first stage."""
    parser = Parser(
        keep_text=options.keep_text,
        markers=options.markers,
        tokenizers=lambda name: load_tokenizer(options.tokenizer or name),
    )
    batches = list(map(Batch, chunks))
    with _no_cycle_collection():
        for batch in batches:
            file = str(batch.chunk.file)
            for line in lines_of(batch.chunk):
                batch.lines += 1
                try:
                    if call := call_in(line, file, batch.lines):
                        batch.records.append(read_record(call, parser))
                except UserError as error:
                    batch.damage.append(error.with_traceback(None))
                if batch.lines % _LINES_PER_PROGRESS == 0:
                    progress(f"Reading {batch.chunk.file.name}: {batch.lines:,} lines")
    return batches


def _check_run(run: str | None, probed: Mapping[Path, ProbeCalls]) -> None:
    runs = [each for calls in probed.values() for each in calls.runs]
    if run not in (None, LATEST_RUN, *runs):
        newest = ", ".join(reversed(runs[-_RUNS_SUGGESTED:]))
        fix = f"The newest runs are: {newest}." if runs else "Leave out --run: only the probe's log has runs."
        raise UserError(f"the log has no call of the run {run!r}", fix=fix)


def _read_on_all_cores(shares: list[list[Chunk]], options: ReadOptions, progress: Progress) -> list[Batch]:
    *others, last = shares  # the last has the longest histories, so it stays here and is never copied
    with ExitStack() as workers:
        results = [workers.enter_context(in_new_process(read_share, share, options)) for share in others]
        ours = read_share(last, options, progress)
        return [*(batch for result in results for batch in result()), *ours]


def _joined(batches: Sequence[Batch]) -> tuple[list[Record], list[UserError]]:
    """All the records and the damage, with lines counted from the start of each file."""
    lines_before = 0
    for batch in batches:
        lines_before = lines_before if batch.chunk.start else 0
        placed: list[Record | UserError] = [*batch.records, *batch.damage]
        for each in placed if lines_before else ():
            each.line = each.line and each.line + lines_before
        lines_before += batch.lines
    return [r for batch in batches for r in batch.records], [error for batch in batches for error in batch.damage]


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def _no_cycle_collection() -> Iterator[None]:
    """Replay builds many objects that all stay alive, so looking for cycles among them only takes time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
