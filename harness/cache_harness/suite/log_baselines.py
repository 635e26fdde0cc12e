"""A baseline for logs, whose length and content differ from one run to the next."""

from pathlib import Path

from msgspec import Struct

from cache_harness.core.tokens import tokenizer_identity
from cache_harness.suite.baselines import FIRST_TURN, Figure, Renewal, moved_figures, write_baseline
from cache_harness.suite.log_figures import LogFigures
from cache_harness.suite.results import BaselineResult, Moved

LOG_BASELINE_FORMAT = 1
SMALL_SECTION_TOKENS = 1000  # a smaller section gets the room of one this size, or a few words would fail it

_REUSE_RATE = "reuse_rate"
_RENEWAL = Renewal("--update-baseline", LOG_BASELINE_FORMAT)


class LogBaseline(Struct, frozen=True, forbid_unknown_fields=True):
    format: int
    model: str
    token_source: str  # "reported", or the tokenizer that estimated them
    figures: dict[str, Figure | None]


def store_log_baseline(figures: LogFigures, file: Path) -> BaselineResult:
    if not (baseline := _make_baseline(figures)):
        return BaselineResult(status="unusable", message=figures.first_turn_tokens().problem)
    write_baseline(file, baseline)
    return BaselineResult(status="updated", message=f"Stored {file}.")


def compare_log_baseline(figures: LogFigures, file: Path, tolerance: float) -> BaselineResult:
    if not (now := _make_baseline(figures)):
        return BaselineResult(status="unusable", message=figures.first_turn_tokens().problem)
    was = _RENEWAL.read_alike(file, now, ("model", "token_source"))
    if isinstance(was, BaselineResult):
        return was
    if now.figures[_REUSE_RATE] is None and was.figures.get(_REUSE_RATE) is not None:
        message = "No call could have read from the cache, so reuse is not compared. Log a longer conversation."
        return BaselineResult(status="unusable", message=message)
    moved = tuple(move for move in moved_figures(was.figures, now.figures) if _is_beyond(move, tolerance))
    if moved:
        return BaselineResult(status="moved", message=_RENEWAL.advice, moved=moved)
    return BaselineResult(status="same", message=f"Every figure is within {100 * tolerance:g}% of {file}.")


def _make_baseline(figures: LogFigures) -> LogBaseline | None:
    if not (opening := figures.opening()):
        return None
    sections = {"total": sum(opening.tokens.values()), **opening.tokens}
    return LogBaseline(
        LOG_BASELINE_FORMAT,
        opening.model.name,
        "reported" if opening.measured else tokenizer_identity(opening.model.tokenizer),
        {_REUSE_RATE: figures.reuse_rate(), **{FIRST_TURN + name: tokens for name, tokens in sections.items()}},
    )


def _is_beyond(move: Moved, tolerance: float) -> bool:
    was, now = float(move.was or 0), float(move.now or 0)
    scale = was if move.figure == _REUSE_RATE else max(was, SMALL_SECTION_TOKENS)
    return round(abs(now - was) - tolerance * scale, 9) > 0
