"""Ways to group and weigh a result's runs, shared by the tables and the charts."""

from collections.abc import Iterable

from msgspec import Struct

from cache_harness.core.usage import CacheUsage
from cache_harness.reports.wording import dollars
from cache_harness.suite.results import BenchResult, RunResult, ScenarioResult


class Measure(Struct, frozen=True):
    """What runs are compared by: dollars, or fresh input tokens where the model has no price."""

    priced: bool

    @classmethod
    def for_runs(cls, runs: Iterable[RunResult]) -> "Measure":
        return cls(all(run.cost_usd is not None for run in runs))

    @property
    def name(self) -> str:
        return "cost" if self.priced else "fresh input tokens"

    def of_run(self, run: RunResult) -> float:
        return (run.cost_usd or 0.0) if self.priced else run.fresh_tokens

    def of_call(self, event: CacheUsage) -> float:
        usage = event.usage
        return (event.cost_usd or 0.0) if self.priced else usage.input_tokens - usage.cache_read_tokens

    def show(self, amount: float) -> str:
        return dollars(amount) if self.priced else f"{amount:,.0f}"


def layouts(scenario: ScenarioResult) -> list[str]:
    return list(dict.fromkeys(run.layout for run in scenario.runs))


def judged_runs(scenario: ScenarioResult) -> list[RunResult]:
    """The first layout's runs, which are the ones that the checks judge."""
    return [run for run in scenario.runs if run.layout == scenario.runs[0].layout]


def contests(scenario: ScenarioResult) -> list[list[RunResult]]:
    """For each variant that several layouts played, their runs, with the judged one first."""
    by_variant = {run.variant: [run] for run in judged_runs(scenario)}
    for run in scenario.runs:
        if run.layout != scenario.runs[0].layout and run.variant in by_variant:
            by_variant[run.variant].append(run)
    return [runs for runs in by_variant.values() if len(runs) > 1]


def by_provider(result: BenchResult) -> dict[str, list[ScenarioResult]]:
    groups: dict[str, list[ScenarioResult]] = {}
    for scenario in result.scenarios:
        groups.setdefault(scenario.provider, []).append(scenario)
    return groups


def title(scenario: ScenarioResult) -> str:
    return f"{scenario.name} on {scenario.provider}"
