"""What the parts of the nightly job hand over to be judged."""

from msgspec import Struct

from cache_harness.suite.nightly.history import FigureKind
from cache_harness.suite.results import ScenarioResult

_REASONS_KEPT = 3


class Reading(Struct, frozen=True):
    figure: str
    kind: FigureKind
    value: float
    failure: str = ""  # why a check did not hold
    matches_baseline: bool = False
    version: str = ""


class Unchecked(Struct, frozen=True):
    """Neither a pass nor a regression: the part gave no answer."""

    part: str
    reason: str


Outcome = Reading | Unchecked


def check_reading(figure: str, kind: FigureKind, failure: str, version: str = "") -> Reading:
    return Reading(figure, kind, 0 if failure else 1, failure, version=version)


def failure_of(scenario: ScenarioResult) -> str:
    """Why the scenario failed, in a line short enough for the history; empty if it passed."""
    reasons = [
        f"{check.name}: {check.failures[0].detail if check.failures else check.summary}"
        for check in scenario.checks
        if check.status == "fail"
    ]
    reasons += [f"{each.figure} is {each.now}, its baseline {each.was}" for each in scenario.baseline.moved]
    more = [f"and {len(reasons) - _REASONS_KEPT} more"] if len(reasons) > _REASONS_KEPT else []
    return "; ".join(reason.rstrip(".") for reason in reasons[:_REASONS_KEPT] + more)
