"""Two logs, or the conversations of two bench runs, side by side."""

from collections.abc import Callable
from pathlib import Path

from msgspec import Struct

from cache_harness.analysis.replay import Replay
from cache_harness.analysis.spending import Spend, spending
from cache_harness.analysis.totals import Stats, summarise
from cache_harness.core.errors import UserError

COMPARISON_FORMAT = 1


class Side(Struct, frozen=True):
    log: str
    first_call: int | None
    first_request: dict[str, Spend]
    whole_log: Stats


class LogPair(Struct, frozen=True):
    name: str  # of the conversation; empty where two logs were given
    before: Side
    after: Side


class Comparison(Struct, frozen=True, kw_only=True):
    format: int = COMPARISON_FORMAT
    pairs: list[LogPair]
    only_before: list[str] = []
    only_after: list[str] = []


def compare_logs(before: Path, after: Path, replay: Callable[[Path], Replay]) -> Comparison:
    """Each log is replayed alone, so that none warms another's cache."""

    def pair(name: str, old: Path, new: Path) -> LogPair:
        return LogPair(name, _side(old, replay(old)), _side(new, replay(new)))

    if before.is_dir() != after.is_dir():
        raise UserError("a log cannot be compared with a folder", fix="Give two logs, or two bench result folders.")
    if not before.is_dir():
        return Comparison(pairs=[pair("", before, after)])
    old, new = _conversations(before), _conversations(after)
    if old.keys().isdisjoint(new):
        fix = "Run the same scenarios and provider for both, or give two logs."
        raise UserError(f"{before} and {after} have no conversation in common", fix=fix)
    return Comparison(
        pairs=[pair(name, old[name], new[name]) for name in old if name in new],
        only_before=[name for name in old if name not in new],
        only_after=[name for name in new if name not in old],
    )


def _conversations(folder: Path) -> dict[str, Path]:
    logs = {log.stem: log for log in sorted((folder / "calls").glob("*.jsonl"))}
    if not logs:
        raise UserError("there are no logs under calls/", file=folder, fix="Give a folder that `bench --out` wrote.")
    return logs


def _side(log: Path, replay: Replay) -> Side:
    prompts = {
        event.index: record.prompt
        for record, event in zip(replay.records, replay.events, strict=True)
        if record.prompt and event.predicted and not event.failed
    }
    # Some agents ask for a title or a route first, with no tools.
    first = next((call for call, prompt in prompts.items() if prompt.tools_end), next(iter(prompts), None))
    return Side(str(log), first, {} if first is None else spending(replay, [first]), summarise(replay))
