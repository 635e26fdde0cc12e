"""Results as tidy pandas frames, for notebooks. An unknown price is NaN, never zero."""

from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from cache_harness.analysis.spending import Spend
from cache_harness.core.usage import CacheUsage
from cache_harness.suite.nightly.history import read_history
from cache_harness.suite.results import BenchResult

if TYPE_CHECKING:
    from pandas import DataFrame

# Each column is the attribute of that name. The types are stated so that they hold for an empty frame too.
_RUN_COLUMNS = {
    "layout": "string",
    "variant": "string",
    "calls": "int64",
    "input_tokens": "int64",
    "cache_read_tokens": "int64",
    "cache_write_tokens": "int64",
    "fresh_tokens": "int64",
    "output_tokens": "int64",
    "peak_tokens": "int64",
    "first_turn_tokens": "int64",
    "hit_rate": "float64",
    "cost_usd": "float64",
}
_EVENT_COLUMNS = {
    "index": "int64",
    "thread": "string",
    "parent": "Int64",
    "time": "float64",
    "model": "string",
    "prefix_hash": "string",
    "failed": "bool",
    "cost_usd": "float64",
}
_USAGE_COLUMNS = dict.fromkeys(
    ("input_tokens", "cache_read_tokens", "cache_write_tokens", "uncached_tokens", "output_tokens"), "int64"
)
_SCENARIO_COLUMNS = dict.fromkeys(("scenario", "provider", "model"), "string")
_GRID_COLUMNS = {"turns": "Int64", "loads": "Int64", "pause_seconds": "float64"}
_CUT_COLUMNS = {"cause": "string", "path": "string", "lost_tokens": "int64"}
_FINDING_COLUMNS = _CUT_COLUMNS | {"lost_usd": "float64", "name": "string", "volatile": "string", "fix": "string"}
_SECTION_COLUMNS = {"bytes": "int64", "tokens": "int64", "cost_usd": "float64"}
_HISTORY_COLUMNS = {
    "run": "int64",
    "time": "datetime64[us, UTC]",
    "commit": "string",
    "figure": "string",
    "kind": "string",
    "value": "float64",
    "regressed": "bool",
}


def runs_frame(result: BenchResult) -> "DataFrame":
    """One row a run: a layout playing one variant of a scenario on one provider.

    `turns`, `loads` and `pause_seconds` are what the scenario's grid asked for, and missing where it has none.
    """
    rows = [
        (
            *(scenario.name, scenario.provider, scenario.model),
            *(getattr(scenario.grid.get(run.variant), name, None) for name in _GRID_COLUMNS),
            *_values(run, _RUN_COLUMNS),
        )
        for scenario in result.scenarios
        for run in scenario.runs
    ]
    return _frame(rows, _SCENARIO_COLUMNS | _GRID_COLUMNS | _RUN_COLUMNS)


def events_frame(events: Iterable[CacheUsage]) -> "DataFrame":
    """One row a call.

    `measured` says whether the tokens are the provider's own figures or predicted.
    `cause` and `path` are those of the finding that cut the prefix; `lost_tokens` is of all findings.
    """
    columns = _EVENT_COLUMNS | {"measured": "bool"} | _USAGE_COLUMNS | _CUT_COLUMNS
    # `frame.index` is pandas' own, so the column takes the name that failures use.
    return _frame(list(map(_event_row, events)), columns).rename(columns={"index": "call"})


def history_frame(file: str | PathLike[str]) -> "DataFrame":
    """One row for each figure of each run in a nightly history.

    `value` is a count where `kind` is "tokens", and a multiple of the reference workload's time where it is
    "timing". For "scenario", "fault" and "agent" it is 1 if the checks held and 0 if not.
    """
    rows: list[tuple[object, ...]] = [
        (run.run, run.time, run.commit, figure, kind, value, figure in run.regressions)
        for run in read_history(Path(file))
        for figure, kind, value in run.rows()
    ]
    return _frame(rows, _HISTORY_COLUMNS)


def findings_frame(events: Iterable[CacheUsage]) -> "DataFrame":
    """One row a finding. A call may have several, each with its own part of the loss."""
    rows = [
        (event.index, event.thread, *_values(finding, _FINDING_COLUMNS))
        for event in events
        for finding in event.findings
    ]
    return _frame(rows, {"call": "int64", "thread": "string"} | _FINDING_COLUMNS)


def sections_frame(sections: Mapping[str, Spend]) -> "DataFrame":
    """One row a section of the input."""
    rows = [(section, *_values(spend, _SECTION_COLUMNS)) for section, spend in sections.items()]
    return _frame(rows, {"section": "string"} | _SECTION_COLUMNS)


def _event_row(event: CacheUsage) -> tuple[object, ...]:
    findings = event.findings
    return (
        *_values(event, _EVENT_COLUMNS),
        event.reported is not None,
        *_values(event.usage, _USAGE_COLUMNS),
        *((findings[0].cause, findings[0].path) if findings else (None, None)),
        sum(finding.lost_tokens for finding in findings),
    )


def _values(record: object, names: Iterable[str]) -> list[object]:
    return [getattr(record, name) for name in names]


def _frame(rows: list[tuple[object, ...]], types: dict[str, str]) -> "DataFrame":
    from pandas import DataFrame

    return DataFrame(rows, columns=list(types)).astype(types)
