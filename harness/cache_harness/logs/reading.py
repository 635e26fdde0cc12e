"""Replay's first stage on chunks of logs. This is what a worker runs."""

import gc
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from cache_harness.analysis.records import Record, read_record
from cache_harness.core.call import Call
from cache_harness.core.errors import UserError
from cache_harness.core.sections import SectionMarker
from cache_harness.core.tokens import load_tokenizer
from cache_harness.logs.chunks import Chunk, Paths, whole_files
from cache_harness.logs.formats import FORMATS, call_log
from cache_harness.logs.formats.format import LogFormat
from cache_harness.logs.opening import opened
from cache_harness.logs.probe_format import is_probe_log
from cache_harness.logs.probe_reading import ProbeCalls, read_probe_log
from cache_harness.logs.source import Source
from cache_harness.providers.parser import Parser

_CALLS_PER_PROGRESS = 200
_DAMAGE_BEFORE_GIVING_UP = 100  # with no call among it, this is not a log

Progress = Callable[[str], None]


@dataclass(frozen=True)
class ReadOptions:
    keep_text: bool = False
    markers: tuple[SectionMarker, ...] = ()
    run: str | None = None  # one run of a probe log, or "latest"; None for all
    tokenizer: str | None = None  # count as another model would. A probe's log keeps the counts that it has
    format: str | None = None  # by default, the content decides
    scheduler: str | None = None  # the address of a Dask scheduler, whose workers then read the files


@dataclass
class Batch:
    """What one chunk held. Lines are counted from the chunk's start."""

    chunk: Chunk
    lines: int = 0
    records: list[Record] = field(default_factory=list)
    damage: list[UserError] = field(default_factory=list)
    warnings: list[UserError] = field(default_factory=list)
    probed: ProbeCalls | None = None


def read_calls(paths: Paths) -> Iterator[Call]:
    """The calls in `paths`. A record that cannot be read raises."""
    for chunk in whole_files(paths):
        with _source(chunk) as source:
            for each in (_format(chunk, source) or call_log.FORMAT).read(source):
                if isinstance(each, UserError):
                    raise each
                yield each


def read_share(chunks: Sequence[Chunk], options: ReadOptions, progress: Progress = lambda _: None) -> list[Batch]:
    parser = Parser(
        keep_text=options.keep_text,
        markers=options.markers,
        tokenizers=lambda name: load_tokenizer(options.tokenizer or name),
    )
    batches = list(map(Batch, chunks))
    with no_cycle_collection():
        for batch in batches:
            progress(f"Reading {batch.chunk.name}")
            try:
                with _source(batch.chunk) as source:
                    _fill(batch, source, parser, options.run, progress)
            except UserError as error:  # what was read before it, and the other files, still count
                batch.damage.append(error.with_traceback(None))
    return batches


def splittable_format(chunk: Chunk) -> str | None:
    try:
        with opened(chunk.file) as stream:
            source = Source(chunk.name, stream)
            if not stream.seekable() or not source.has_a_record_a_line or is_probe_log(source.head):
                return None
            format = _format(chunk, source)
    except UserError:  # whoever reads it will say so
        return None
    return format.name if format and format.is_splittable and not source.head.lstrip().startswith(b"[") else None


@contextmanager
def no_cycle_collection() -> Iterator[None]:
    """Replay builds many objects that all stay alive, so looking for cycles among them only takes time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@contextmanager
def _source(chunk: Chunk) -> Iterator[Source]:
    with opened(chunk.file) as stream:
        yield Source(chunk.name, stream, chunk.start, chunk.end)


def _fill(batch: Batch, source: Source, parser: Parser, run: str | None, progress: Progress) -> None:
    if batch.chunk.format is None and is_probe_log(source.head):
        batch.probed = read_probe_log(source.name, source.lines(), run)
        batch.records, batch.damage = batch.probed.records, batch.probed.damage
        return
    format = _format(batch.chunk, source)
    if format is None:
        batch.warnings.append(UserError("it is not a log that we know, and is left out", file=source.name))
        return
    for each in format.read(source):
        try:
            if isinstance(each, UserError):
                raise each
            batch.records.append(read_record(each, parser))
            if len(batch.records) % _CALLS_PER_PROGRESS == 0:
                progress(f"Reading {source.name}: {len(batch.records):,} calls")
        except UserError as error:
            error.__context__ = None  # it would keep the whole line alive
            batch.damage.append(error.with_traceback(None))
            if len(batch.damage) == _DAMAGE_BEFORE_GIVING_UP and not (batch.records or batch.chunk.start):
                batch.damage.append(
                    UserError("nothing so far could be read, so the rest is not tried", file=source.name)
                )
                break
    batch.lines = source.lines_read
    batch.warnings += [UserError(warning, file=source.name, line=batch.lines) for warning in source.warnings]


def _format(chunk: Chunk, source: Source) -> LogFormat | None:
    """None for a file in a folder that is plainly something else."""
    if chunk.format:
        return FORMATS[chunk.format]
    if format := next((format for format in FORMATS.values() if format.recognises(source)), None):
        return format
    is_damaged_log = ".jsonl" in chunk.name and not source.first_records
    if not (chunk.is_named or is_damaged_log):
        return None
    if source.head and not source.has_a_record_a_line and source.head.lstrip()[:1] not in b"{[":
        fix = f"It must be one of: {', '.join(FORMATS)}, or the probe's log."
        raise UserError("this is not a log that we know", file=source.name, line=1, fix=fix)
    return call_log.FORMAT
