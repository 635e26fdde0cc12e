"""Stored figures, and what moved since. A baseline is the same on every machine."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import msgspec
from msgspec import Meta, Struct

from cache_harness.core.documents import read_json
from cache_harness.core.files import write_atomically
from cache_harness.core.models import Model
from cache_harness.core.tokens import tokenizer_identity
from cache_harness.core.usage import Prices
from cache_harness.suite.results import BaselineResult, Moved, RunResult
from cache_harness.suite.scenario import Scenario

BASELINE_FORMAT = 1
FIRST_TURN = "first_turn."

_MORE_IS_BETTER = ("hit_rate", "reuse_rate")
_NEITHER = ("calls", "prefix_hashes")

Figure = Annotated[int, Meta(ge=0, le=10**18)] | Annotated[float, Meta(ge=0, le=1e18)]
Stored = TypeVar("Stored", bound=Struct)


class Renewal(Struct, frozen=True):
    """How one kind of baseline is stored, and so what to say when it cannot be used."""

    option: str
    format: int

    @property
    def advice(self) -> str:
        return f"If the change is meant, run the same command with {self.option}."

    def read(self, file: Path, kind: type[Stored]) -> Stored:
        document = read_json(file)
        version = document.data.get("format") if isinstance(document.data, dict) else None
        if isinstance(version, int) and version > self.format:
            cause = f"the baseline has format {version}, and this release reads up to {self.format}"
            raise document.error(cause, "Upgrade cache-harness.", ["format"])
        return document.convert(kind, f"Restore it from version control, or renew it with {self.option}.")

    def read_alike(self, file: Path, now: Stored, alike_in: Sequence[str]) -> Stored | BaselineResult:
        """The stored baseline, or why `now` cannot be compared with it."""
        if not file.exists():
            message = f"{file}: there is no baseline. To store one, run the same command with {self.option}."
            return BaselineResult(status="unusable", message=message)
        was = self.read(file, type(now))
        for name in ("format", *alike_in):
            if getattr(was, name) != getattr(now, name):
                place = f"{file}:{read_json(file).line_of([name])}"
                cause = f"the baseline has another {name.replace('_', ' ')}, so it is not compared"
                return BaselineResult(status="unusable", message=f"{place}: {cause}. {self.advice}")
        return was


_RENEWAL = Renewal("--update-baselines", BASELINE_FORMAT)


class RunBaseline(Struct, frozen=True, forbid_unknown_fields=True):
    prefix_hashes: list[str]
    figures: dict[str, Figure | None]


class Baseline(Struct, frozen=True, forbid_unknown_fields=True):
    format: int
    scenario_hash: str
    model: str
    tokenizer: str
    rates: Prices | None
    runs: dict[str, RunBaseline]


def make_baseline(scenario: Scenario, model: Model, runs: Sequence[RunResult]) -> Baseline:
    stored = {run.name: RunBaseline(list(run.prefix_hashes), _figures(run, scenario.totals_only)) for run in runs}
    return Baseline(
        BASELINE_FORMAT, scenario.digest, model.name, tokenizer_identity(model.tokenizer), model.prices, stored
    )


def write_baseline(file: Path, baseline: Struct) -> None:
    write_atomically(file, msgspec.json.format(msgspec.json.encode(baseline, order="sorted"), indent=1) + b"\n")


def read_baseline(file: Path) -> Baseline:
    return _RENEWAL.read(file, Baseline)


def compare_with_stored(now: Baseline, file: Path) -> BaselineResult:
    was = _RENEWAL.read_alike(file, now, ("scenario_hash", "model", "tokenizer", "rates"))
    if isinstance(was, BaselineResult):
        return was
    moved = moved_figures(_flat(was), _flat(now))
    return BaselineResult(
        status="moved" if moved else "same",
        message=_RENEWAL.advice if moved else "",
        moved=moved,
        first_turn_tokens=first_turn_tokens(was),
    )


def first_turn_tokens(baseline: Baseline) -> dict[str, dict[str, int]]:
    return {
        name: {
            figure.removeprefix(FIRST_TURN): int(value or 0)
            for figure, value in run.figures.items()
            if figure.startswith(FIRST_TURN)
        }
        for name, run in baseline.runs.items()
    }


def _figures(run: RunResult, totals_only: bool) -> dict[str, int | float | None]:
    totals = {"input_tokens": run.input_tokens, "fresh_tokens": run.fresh_tokens, "cost_usd": run.cost_usd}
    if totals_only:
        return totals
    return {
        **totals,
        "calls": run.calls,
        "cache_write_tokens": run.cache_write_tokens,
        "output_tokens": run.output_tokens,
        "peak_tokens": run.peak_tokens,
        "hit_rate": round(run.hit_rate, 4),
        f"{FIRST_TURN}total": run.first_turn_tokens,
        **{f"{FIRST_TURN}{section}": size.tokens for section, size in run.first_turn.items() if size.tokens},
    }


def _flat(baseline: Baseline) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, run in baseline.runs.items():
        flat |= {f"{name}: {figure}": value for figure, value in run.figures.items()}
        flat[f"{name}: prefix_hashes"] = " ".join(run.prefix_hashes)
    return flat


def moved_figures(was: Mapping[str, Any], now: Mapping[str, Any]) -> tuple[Moved, ...]:
    return tuple(
        Moved(figure, was.get(figure), now.get(figure), _verdict(figure, was.get(figure), now.get(figure)))
        for figure in sorted(was.keys() | now.keys())
        if was.get(figure) != now.get(figure)
    )


def _verdict(figure: str, was: Any, now: Any) -> Literal["better", "worse", "changed"]:
    if figure.endswith(_NEITHER):
        return "changed"
    return "better" if ((now or 0) > (was or 0)) == figure.endswith(_MORE_IS_BETTER) else "worse"
