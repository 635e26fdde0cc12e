"""From log files to events: both of replay's stages, and what went wrong on the way."""

import gc
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

from cache_harness.analysis.records import Record, read_record
from cache_harness.analysis.replay import Replay, fold
from cache_harness.core.errors import UserError
from cache_harness.core.sections import SectionMarker
from cache_harness.logs.reading import Paths, calls_or_damage
from cache_harness.providers.parser import Parser

_CALLS_PER_PROGRESS = 200


@dataclass(frozen=True)
class ReadOptions:
    keep_text: bool = False
    markers: tuple[SectionMarker, ...] = ()


def replay_logs(
    paths: Paths, options: ReadOptions | None = None, progress: Callable[[str], None] = lambda _: None
) -> Replay:
    paths, options = list(paths), options or ReadOptions()
    parser = Parser(keep_text=options.keep_text, markers=options.markers)
    records: list[Record] = []
    damage: list[UserError] = []
    with _no_cycle_collection():
        for each in calls_or_damage(paths):
            try:
                damage.append(each) if isinstance(each, UserError) else records.append(read_record(each, parser))
            except UserError as error:
                damage.append(error)
            if len(records) % _CALLS_PER_PROGRESS == 0:
                progress(f"Read {len(records):,} calls")
        if not records:
            fix = "Check that the agent's requests were logged."
            raise damage[0] if damage else UserError("the log has no calls", file=paths[0] if paths else None, fix=fix)
        progress(f"Replaying {len(records):,} calls")
        replayed = fold(records)
    return replace(replayed, warnings=tuple(_warnings(replayed.records)), damage=tuple(damage))


def _warnings(records: Sequence[Record]) -> Iterator[str]:
    for model in {record.model.name: record.model for record in records if not record.model.known}.values():
        yield model.unknown_warning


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
