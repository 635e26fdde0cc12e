"""Logs whose misses are known: faults that were reported in public, real agents, and planted breaks."""

import json
import subprocess
import sys

import pytest
from msgspec.structs import replace

from cache_harness.analysis.causes import UNAVOIDABLE
from cache_harness.analysis.replay import replay
from cache_harness.logs import read_calls

PLANTED = {
    "timestamp": ["system_changed"],
    "tool_reorder": ["tools_reordered"],
    "history_edit": ["history_edited"],
    "idle_gap": ["expired"],
    "lookback": ["lookback_exceeded"],
    "mixed_ttl": ["expired"],
    "model_switch": ["model_changed"],
    "tool_choice": ["params_changed"],
    "sliding_window": ["history_truncated"],
    "schema_key_order": ["key_order"],
    "tool_args_edit": ["history_edited"],
    "two_causes": ["tools_reordered", "history_edited"],
}

with_and_without_sessions = pytest.mark.parametrize("sessions", [True, False])


def events_of(file, sessions):
    return replay(call if sessions else replace(call, session=None) for call in read_calls([file])).events


def fails_check(event):
    return any(finding.cause not in UNAVOIDABLE for finding in event.findings)


def assert_first_finding(event, expected, name):
    assert event.findings, name
    finding, path = event.findings[0], expected["path"]
    assert finding.cause == expected["cause"], name
    assert path in (None, finding.path) or finding.path.startswith((f"{path}.", f"{path}[")), name
    assert "volatile" not in expected or finding.volatile == expected["volatile"], name


@with_and_without_sessions
def test_reported_faults(corpus, sessions):
    for name, expected in json.loads((corpus / "misses" / "expected.json").read_text()).items():
        events = events_of(corpus / "misses" / name, sessions)
        assert not any(map(fails_check, events[: expected["request"]])), name
        if expected["cause"]:
            assert_first_finding(events[expected["request"]], expected, name)


@with_and_without_sessions
def test_real_agents(corpus, sessions):
    for name, breaks in json.loads((corpus / "agents" / "expected.json").read_text()).items():
        events = events_of(corpus / "agents" / name, sessions)
        assert [event.index for event in events if fails_check(event)] == [each["request"] for each in breaks], name
        for expected in breaks:
            assert_first_finding(events[expected["request"]], expected, name)


@with_and_without_sessions
@pytest.mark.parametrize("plants", ["basic", "hard"])
@pytest.mark.parametrize("shape", ["anthropic", "openai"])
def test_planted_breaks_and_nothing_else(corpus, tmp_path, shape, plants, sessions):
    log, options = tmp_path / "log.jsonl", ["--shape", shape, "--plants", plants, "--conversations", "26"]
    subprocess.run([sys.executable, corpus.parent / "make_log.py", log, *options], check=True, capture_output=True)
    truth = json.loads(log.with_suffix(".truth.json").read_text())
    found = {e.index: [finding.cause for finding in e.findings] for e in events_of(log, sessions) if e.findings}
    assert found == {int(line): PLANTED[plant] for line, plant in truth.items() if plant != "conversation_uuid"}
