import json

import pytest

from cache_harness import UserError
from cache_harness.suite.baselines import read_baseline
from cache_harness.suite.loading import built_in
from cache_harness.suite.nightly.history import read_history
from cache_harness.suite.nightly.judging import regression_of
from cache_harness.suite.nightly.readings import Reading

RUN = {"format": 1, "run": 1, "time": "2027-01-04T03:00:00Z", "commit": None, "figures": {}}


def test_a_baseline_with_an_impossible_figure_is_refused(tmp_path):
    stored = (built_in("baselines") / "h0-prefix-stability.anthropic.json").read_text()
    (tmp_path / "baseline.json").write_text(stored.replace('"calls": ', '"calls": ' + "9" * 400))
    with pytest.raises(UserError, match="expected `int`"):
        read_baseline(tmp_path / "baseline.json")


@pytest.mark.parametrize(
    "line",
    [
        json.dumps(RUN | {"time": "0001-01-01T00:00:00+14:00"}),
        json.dumps(RUN | {"run": 2**63}),
        json.dumps(RUN | {"figures": {"tokens": {"a": 10**400}}}),
        '{"a":' * 5000,
    ],
    ids=["time", "run", "figure", "nesting"],
)
def test_a_damaged_history_is_refused_with_its_line(tmp_path, line):
    (tmp_path / "history.jsonl").write_text(f"{json.dumps(RUN)}\n{line}\n")
    with pytest.raises(UserError, match=r"history\.jsonl:2"):
        read_history(tmp_path / "history.jsonl")


def test_a_stored_time_of_zero_is_no_measure(tmp_path):
    (tmp_path / "history.jsonl").write_text(json.dumps(RUN | {"figures": {"timing": {"a": 0}}}))
    assert regression_of(Reading(figure="a", kind="timing", value=1), read_history(tmp_path / "history.jsonl"), 2) == ""
