"""What a bench run found. This is `summary.json`, and all that the reports read."""

from typing import Literal

from msgspec import Struct

from cache_harness.analysis.breakdown import Size
from cache_harness.core.usage import CacheUsage
from cache_harness.suite.scenario import GridPoint

SUMMARY_FORMAT = 1


class Failure(Struct, frozen=True, kw_only=True):
    cause: str
    detail: str
    run: str = ""
    turn: int | None = None  # the user's turn, from 1
    call: int | None = None  # the event's index, from 0
    path: str | None = None
    fix: str = ""


class CheckResult(Struct, frozen=True):
    name: str
    # "reported": measured, but its threshold was set for another workspace. "n/a": not on this provider.
    status: Literal["pass", "fail", "reported", "n/a"]
    summary: str
    failures: tuple[Failure, ...] = ()


class RunResult(Struct, frozen=True, kw_only=True):
    """One conversation: a layout playing one variant of a scenario."""

    layout: str
    variant: str
    calls: int
    input_tokens: int
    cache_read_tokens: int
    cache_write_tokens: int
    output_tokens: int
    peak_tokens: int
    cost_usd: float | None  # None where the model has no price
    prefix_hashes: tuple[str, ...]
    first_turn: dict[str, Size]  # by section
    # One item a call; empty where the scenario keeps totals only.
    events: tuple[CacheUsage, ...] = ()
    turns: tuple[int, ...] = ()
    labels: tuple[str, ...] = ()  # what came just before the call, such as "skill load"; often empty

    @property
    def name(self) -> str:
        return run_name(self.layout, self.variant)

    @property
    def first_turn_tokens(self) -> int:
        return sum(size.tokens for size in self.first_turn.values())

    @property
    def fresh_tokens(self) -> int:
        """Input that was not read from the cache: the measure of work where there is no price."""
        return self.input_tokens - self.cache_read_tokens

    @property
    def hit_rate(self) -> float:
        return self.cache_read_tokens / self.input_tokens if self.input_tokens else 0.0


class Moved(Struct, frozen=True):
    figure: str
    was: float | str | None
    now: float | str | None
    verdict: Literal["better", "worse", "changed"]


class BaselineResult(Struct, frozen=True, kw_only=True):
    # "unusable": missing, or made with another scenario, tokenizer or prices.
    status: Literal["same", "moved", "updated", "off", "unusable"]
    message: str = ""
    moved: tuple[Moved, ...] = ()
    first_turn_tokens: dict[str, dict[str, int]] = {}  # as stored, by run name and section


class ScenarioResult(Struct, frozen=True, kw_only=True):
    name: str
    description: str
    provider: str
    model: str
    runs: tuple[RunResult, ...]  # the checks judge those of the first layout
    checks: tuple[CheckResult, ...]
    baseline: BaselineResult
    budgets: dict[str, int] = {}  # first-turn tokens by section, and "total"; empty where none applies
    loads: int = 0  # from the workspace
    not_covered: tuple[str, ...] = ()  # steps that the workspace could not serve
    grid: dict[str, GridPoint] = {}  # by variant; empty where the scenario has no grid

    @property
    def checks_passed(self) -> bool:
        return all(check.status != "fail" for check in self.checks)

    @property
    def passed(self) -> bool:
        return self.checks_passed and self.baseline.status != "moved"


class BenchResult(Struct, frozen=True, kw_only=True):
    format: int = SUMMARY_FORMAT
    # "unchecked": nothing failed, but something in `problems` kept the run from being a pass.
    verdict: Literal["pass", "fail", "unchecked"]
    fault: str | None = None
    problems: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    scenarios: tuple[ScenarioResult, ...]

    @property
    def exit_code(self) -> int:
        return {"pass": 0, "fail": 1, "unchecked": 2}[self.verdict]


def run_name(layout: str, variant: str) -> str:
    return f"{layout}.{variant}" if variant else layout
