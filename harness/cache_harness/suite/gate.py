"""The verdict on a log: it fails on a miss that the client can fix and did not expect, a threshold or its baseline."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from cache_harness.analysis.causes import FIXES, UNAVOIDABLE
from cache_harness.analysis.losses import Loss, findings_of, fold_findings
from cache_harness.analysis.replay import Replay
from cache_harness.analysis.totals import count_cold_starts
from cache_harness.core.errors import UserError, unknown_choice
from cache_harness.core.usage import Finding
from cache_harness.suite.log_baselines import compare_log_baseline, store_log_baseline
from cache_harness.suite.log_figures import LogFigures
from cache_harness.suite.results import BaselineResult
from cache_harness.suite.thresholds import ThresholdResult, check_thresholds

GATE_FORMAT = 1

_ALLOWANCE = re.compile(r"(\w+)(?::([^=\s]+))?(?:=([1-9][0-9]{0,8}))?")


class Allowance(Struct, frozen=True, eq=False):
    text: str  # as the user wrote it
    cause: str
    path: str
    count: int | None

    def covers(self, finding: Finding) -> bool:
        beneath = (f"{self.path}.", f"{self.path}[")
        return finding.cause == self.cause and (not self.path or f"{finding.path}.".startswith(beneath))


class Allowances:
    """Keeps count of what each allowance has covered."""

    def __init__(self, allowances: Sequence[Allowance]) -> None:
        self.used = Counter[Allowance]()
        self._given = allowances
        # The narrowest goes first, so that a wide one is not spent on what another would have covered.
        self._in_order = sorted(allowances, key=lambda allowance: (-len(allowance.path), allowance.count is None))

    def spend(self, finding: Finding) -> bool:
        allowance = next((a for a in self._in_order if a.covers(finding) and self.used[a] != a.count), None)
        if allowance:
            self.used[allowance] += 1
        return allowance is not None

    @property
    def unused(self) -> list[Allowance]:
        return [allowance for allowance in self._given if not self.used[allowance]]


class GateOptions(Struct, frozen=True, kw_only=True):
    allowances: Sequence[Allowance] = ()
    limits: Mapping[str, float] = {}  # by the threshold's name
    baseline: Path | None = None
    update_baseline: bool = False
    tolerance: float = 0


class GateResult(Struct, frozen=True, kw_only=True):
    format: int = GATE_FORMAT
    verdict: Literal["pass", "fail", "unchecked"]  # "unchecked" wins, so there may be failures too
    checked_calls: int
    cold_starts: int = 0  # among the checked
    transcript_calls: int = 0  # among the checked, by their usage alone
    skipped_calls: int  # failed, or their request could not be rebuilt
    unreadable_lines: int
    first_unreadable: str  # its place, cause and fix
    unchecked_logs: list[str]
    failures: list[Loss]
    allowed_findings: int
    unavoidable_findings: dict[str, int]
    unused_allowances: list[str]
    thresholds: list[ThresholdResult] = []
    baseline: BaselineResult = BaselineResult(status="off")

    @property
    def worse_figures(self) -> int:
        return sum(move.verdict == "worse" for move in self.baseline.moved)

    @property
    def exit_code(self) -> int:
        return {"pass": 0, "fail": 1, "unchecked": 2}[self.verdict]


def parse_allowance(text: str) -> Allowance:
    if not (found := _ALLOWANCE.fullmatch(text)):
        fix = "Write CAUSE[:PATH][=COUNT] with a count of 1 or more, such as 'system_changed:system[0]=2'."
        raise UserError(f"cannot read the allowance {text!r}", fix=fix)
    cause, path, count = found.groups()
    if cause not in FIXES:
        raise unknown_choice("cause", cause, (name for name in FIXES if name not in UNAVOIDABLE))
    return Allowance(text, cause, path or "", int(count) if count else None)


def judge(replay: Replay, options: GateOptions, logs: Sequence[Path] = ()) -> GateResult:
    """`logs` are the paths that were replayed: an empty file among them leaves no record to miss."""
    result = _judge_findings(replay, options.allowances, logs)
    if not options.limits and not options.baseline:
        return result
    figures = LogFigures(replay)
    result = _settled(replace(result, thresholds=check_thresholds(figures, options.limits)))
    if not options.baseline:
        return result
    if not options.update_baseline:
        baseline = compare_log_baseline(figures, options.baseline, options.tolerance)
    elif result.verdict == "pass":
        baseline = store_log_baseline(figures, options.baseline)
    else:
        message = "The baseline was not changed: it is stored only from a check that passes."
        baseline = BaselineResult(status="off", message=message)
    return _settled(replace(result, baseline=baseline))


def _settled(result: GateResult) -> GateResult:
    """`result` with a verdict that takes in its thresholds and baseline."""
    statuses = {result.verdict, *(threshold.status for threshold in result.thresholds)}
    if "unchecked" in statuses or result.baseline.status == "unusable":
        return replace(result, verdict="unchecked")
    return replace(result, verdict="fail" if "fail" in statuses or result.worse_figures else "pass")


def _judge_findings(replay: Replay, allowances: Sequence[Allowance], logs: Sequence[Path]) -> GateResult:
    allowed, unavoidable, failures = Allowances(allowances), Counter[str](), []
    for call, finding in findings_of(replay):
        if finding.cause in UNAVOIDABLE:
            unavoidable[finding.cause] += 1
        elif not allowed.spend(finding):
            failures.append((call, finding))
    checked = Counter(
        record.file
        for record, event in zip(replay.records, replay.events, strict=True)
        if record.clues or (event.predicted and (event.findings or not event.failed))
    )
    files = [*(str(log) for log in logs if log.is_file()), *(record.file for record in replay.records)]
    unchecked_logs = [file for file in dict.fromkeys(files) if not checked[file] and file not in replay.copied_files]
    return GateResult(
        verdict="unchecked" if replay.damage or unchecked_logs else "fail" if failures else "pass",
        checked_calls=checked.total(),
        cold_starts=count_cold_starts(replay),
        transcript_calls=sum(record.clues is not None for record in replay.records),
        skipped_calls=len(replay.events) - checked.total(),
        unreadable_lines=len(replay.damage),
        first_unreadable=str(replay.damage[0]) if replay.damage else "",
        unchecked_logs=unchecked_logs,
        failures=fold_findings(replay, failures),
        allowed_findings=allowed.used.total(),
        unavoidable_findings=dict(unavoidable),
        unused_allowances=[allowance.text for allowance in allowed.unused],
    )
