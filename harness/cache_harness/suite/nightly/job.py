"""One nightly run: play every part, judge the figures, and append them to the history."""

import subprocess
import traceback
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from fnmatch import fnmatchcase
from pathlib import Path

from cache_harness.core.errors import UserError
from cache_harness.providers.registry import PROVIDERS, find_provider
from cache_harness.suite.bench import BenchOptions
from cache_harness.suite.faults import FAULTS
from cache_harness.suite.loading import find_scenarios
from cache_harness.suite.nightly.history import FigureKind, NightlyRun, append_run, read_history
from cache_harness.suite.nightly.judging import regression_of
from cache_harness.suite.nightly.parts import plant_fault, play_scenario, read_agents, read_timings
from cache_harness.suite.nightly.readings import Outcome, Reading, Unchecked

Progress = Callable[[str], None]


@dataclass(frozen=True, kw_only=True)
class NightlyOptions:
    bench: BenchOptions  # with no scenario, none is played
    faults: bool
    benchmarks: Path | None
    agents: Path | None
    history: Path
    accept: tuple[str, ...]  # names of figures, or patterns
    max_slowdown: float


def run_nightly(options: NightlyOptions, progress: Progress) -> list[NightlyRun]:
    """Returns the whole history, with this run last."""
    earlier = read_history(options.history) if options.history.exists() else []  # refused before the long part
    commit = _current_commit()
    outcomes = list(_measure(options, progress))
    if not outcomes:
        raise UserError("there is nothing to check", fix="Leave at least one part switched on.")
    run = _judge(outcomes, earlier, commit, options)
    append_run(options.history, run)
    return [*earlier, run]


def _measure(options: NightlyOptions, progress: Progress) -> Iterator[Outcome]:
    chosen = options.bench.provider or "all"
    providers = list(PROVIDERS.values()) if chosen == "all" else [find_provider(chosen)]
    yield from _contained("scenarios", _scenarios(options.bench, progress))
    for fault in FAULTS.values() if options.faults else ():
        for provider in (each.name for each in providers if fault.harms(each.model())):
            progress(f"{fault.name} on {provider}")
            yield from _contained(f"fault.{fault.name}.{provider}", plant_fault(fault, provider))
    if options.benchmarks:
        yield from _contained("speed", read_timings(options.benchmarks))
    if options.agents:
        yield from _contained("agents", read_agents(options.agents))


def _scenarios(options: BenchOptions, progress: Progress) -> Iterator[Outcome]:
    for file in find_scenarios(options.scenarios):
        progress(file.scenario.name)
        alone = replace(options, scenarios=(str(file.document.file),))
        yield from _contained(file.scenario.name, play_scenario(alone))


def _contained(part: str, outcomes: Iterator[Outcome]) -> Iterator[Outcome]:
    """Nobody watches this job, so whatever ends one part must leave the rest and the history."""
    try:
        yield from outcomes
    except UserError as error:
        yield Unchecked(part, str(error).replace("\n", ". "))
    except Exception as error:
        traceback.print_exc()
        yield Unchecked(part, f"it crashed with {error!r}")


def _judge(
    outcomes: Sequence[Outcome], earlier: Sequence[NightlyRun], commit: str | None, options: NightlyOptions
) -> NightlyRun:
    readings = [each for each in outcomes if isinstance(each, Reading)]
    figures: dict[FigureKind, dict[str, float]] = {}
    regressions, accepted = {}, []
    for reading in readings:
        figures.setdefault(reading.kind, {})[reading.figure] = reading.value
        reason = regression_of(reading, earlier, options.max_slowdown)
        if reason and _is_meant(reading, options.accept):
            accepted.append(reading.figure)
        elif reason:
            regressions[reading.figure] = reason
    return NightlyRun(
        run=earlier[-1].run + 1 if earlier else 1,
        time=datetime.now(UTC).replace(microsecond=0),
        commit=commit,
        figures=figures,
        regressions=regressions,
        accepted=tuple(accepted),
        unchecked={each.part: each.reason for each in outcomes if isinstance(each, Unchecked)},
        versions={each.figure: each.version for each in readings if each.version},
    )


def _is_meant(reading: Reading, patterns: Sequence[str]) -> bool:
    """A failed check is never meant. A name is also tried as it stands, since a test's may hold brackets."""
    is_named = any(reading.figure == pattern or fnmatchcase(reading.figure, pattern) for pattern in patterns)
    return not reading.failure and (reading.matches_baseline or is_named)


def _current_commit() -> str | None:
    try:
        git = subprocess.run(["git", "rev-parse", "HEAD"], capture_output=True, text=True, check=True)
    except (OSError, subprocess.CalledProcessError):
        return None
    return git.stdout.strip()
