"""The checks that a scenario can name. They judge the bytes on the wire, never the compiler's own claim."""

from cache_harness.suite.checks import budgets, caching, privacy, safety, savings
from cache_harness.suite.checks.judgement import Check, Traces
from cache_harness.suite.results import CheckResult
from cache_harness.suite.scenario import Checks

# These hold on any workspace.
INVARIANTS: dict[str, Check] = {
    "prefix_stable": caching.prefix_stable,
    "cache_reads": caching.cache_reads,
    "calls_paired": safety.calls_paired,
    "history_grows": safety.history_grows,
    "context_present": safety.context_present,
    "plan_read_only": safety.plan_read_only,
    "nothing_private": privacy.nothing_private,
    "workspaces_isolated": privacy.workspaces_isolated,
}
# These compare with a threshold that was chosen for one workspace.
THRESHOLDS: dict[str, Check] = {
    "first_turn_tokens": budgets.first_turn_tokens,
    "every_turn_tokens": budgets.every_turn_tokens,
    "first_turn_saving": savings.first_turn_saving,
    "cheaper_than": savings.cheaper_than,
}


def run_checks(checks: Checks, judged: Traces, rivals: Traces, thresholds_apply: bool) -> tuple[CheckResult, ...]:
    """`rivals` are runs to compare with: other layouts, or another workspace."""
    results = []
    for name, setting in checks.enabled().items():
        if name == "workspaces_isolated" and not any(t.result.variant == privacy.NEIGHBOUR for t in rivals):
            results.append(CheckResult(name, "n/a", "this provider has no salt: it splits its cache by account"))
            continue
        if name == "cheaper_than" and not any(trace.result.layout in setting for trace in rivals):
            results.append(CheckResult(name, "n/a", "this model has no layout to compare with"))
            continue
        summary, failures = (INVARIANTS | THRESHOLDS)[name](judged, rivals, setting)
        if name in THRESHOLDS and not thresholds_apply:
            results.append(CheckResult(name, "reported", summary))
        else:
            results.append(CheckResult(name, "fail" if failures else "pass", summary, tuple(failures)))
    return tuple(results)
