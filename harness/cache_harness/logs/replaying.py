"""From log files to events: both of replay's stages, and what went wrong on the way."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import replace

from cache_harness.analysis.records import Record
from cache_harness.analysis.replay import Replay, fold
from cache_harness.core.errors import UserError, unknown_choice
from cache_harness.logs.chunks import Paths, whole_files
from cache_harness.logs.formats import FORMATS
from cache_harness.logs.probe_reading import LATEST_RUN, ProbeCalls
from cache_harness.logs.reading import Batch, Progress, ReadOptions, no_cycle_collection
from cache_harness.logs.workers import read_all

_RUNS_SUGGESTED = 5


def replay_logs(paths: Paths, options: ReadOptions | None = None, progress: Progress = lambda _: None) -> Replay:
    paths, options = list(paths), options or ReadOptions()
    if options.format and options.format not in FORMATS:
        raise unknown_choice("format", options.format, FORMATS)
    with no_cycle_collection():
        files = whole_files(paths, options.format)
        batches = read_all(files, options, progress)
        _number_lines(batches)
        probed = [batch.probed for batch in batches if batch.probed]
        _check_run(options.run, probed)
        records = _once_each(record for batch in batches for record in batch.records)
        damage = tuple(error for batch in batches for error in batch.damage)
        notes = [str(warning) for batch in batches for warning in batch.warnings]
        if not records:
            cause = "; ".join(["the log has no calls", *notes[:1]])
            name = files[0].name if len(files) == 1 else paths[0] if paths else None
            raise damage[0] if damage else UserError(cause, file=name, fix="Check that the requests were logged.")
        progress(f"Replaying {len(records):,} calls")
        replayed = fold(records, [record for calls in probed for record in calls.background])
    unknown = {
        record.model.name: record.model for record in replayed.records if not (record.model.known or record.is_aside)
    }
    notes += [warning for calls in probed for warning in calls.warnings]
    notes += [model.unknown_warning for model in unknown.values()]
    copied_files = {record.file for batch in batches for record in batch.records} - {record.file for record in records}
    return replace(replayed, warnings=tuple(notes), damage=damage, copied_files=frozenset(copied_files))


def replay_whole(logs: Paths, options: ReadOptions | None = None) -> Replay:
    """For scripts, which have no stderr to watch: damage raises, and warnings are Python's."""
    replay = replay_logs(logs, options)
    if replay.damage:
        raise replay.damage[0]
    for warning in replay.warnings:
        warnings.warn(warning, stacklevel=3)
    return replay


def _number_lines(batches: Sequence[Batch]) -> None:
    """Count lines from the start of each file, and not of each chunk."""
    lines_before = 0
    for batch in batches:
        lines_before = lines_before if batch.chunk.start else 0
        placed: list[Record | UserError] = [*batch.records, *batch.damage, *batch.warnings]
        for each in placed if lines_before else ():
            each.line = each.line and each.line + lines_before
        lines_before += batch.lines


def _once_each(records: Iterable[Record]) -> list[Record]:
    """Of the copies of a call, the original or the earliest stays. A later copy may have counted more output."""
    kept: dict[object, Record] = {}
    for index, record in enumerate(records):
        key: object = record.identity or index
        if key in kept and len({_origin(kept[key]), _origin(record)} - {None}) == 2:
            key = key, _origin(record)
        earlier = kept.get(key)
        if earlier:
            fuller = max(earlier, record, key=lambda each: each.reported.output_tokens if each.reported else -1)
            record = min(earlier, record, key=lambda each: (not _origin(each), each.time or 0, each.file))
            record.reported = fuller.reported
        kept[key] = record
    return list(kept.values())


def _origin(record: Record) -> str | None:
    return record.clues.origin if record.clues else None


def _check_run(run: str | None, probed: Sequence[ProbeCalls]) -> None:
    runs = [each for calls in probed for each in calls.runs]
    if run not in (None, LATEST_RUN, *runs):
        newest = ", ".join(reversed(runs[-_RUNS_SUGGESTED:]))
        fix = f"The newest runs are: {newest}." if runs else "Leave out --run: only the probe's log has runs."
        raise UserError(f"the log has no call of the run {run!r}", fix=fix)
