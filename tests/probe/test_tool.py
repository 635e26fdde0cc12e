import json
import time

from cache_harness import cache_probe, cache_probe_tool
from cache_harness.compiler.tools import Mode, refusal_of
from probe_logs import clocked, growing, probed


def test_it_sees_its_own_run_and_not_the_latest(tmp_path, monkeypatch):
    own = probed(clocked(time=time.time()), tmp_path / "log.jsonl", "simulate")
    probed(growing(5), own.file)
    monkeypatch.setenv("CACHE_HARNESS_LOG", str(own.file))
    monkeypatch.setenv("CACHE_HARNESS_RUN", own.run)
    answer = json.loads(cache_probe(last_calls=1))
    assert (answer["calls"], list(answer["totals"])) == (2, ["simulated"])
    assert [(call["call"], call["causes"]) for call in answer["last_calls"]] == [(1, ["system_changed"])]
    assert answer["causes"][0]["volatile"] == "timestamp" and answer["causes"][0]["fix"]
    assert answer["threads"][0]["warm"][0]["tokens"] == answer["last_calls"][0]["written"]


def test_the_agent_tool_runs_in_plan_mode_and_stays_small(tmp_path):
    tool = cache_probe_tool(probed(growing(30), tmp_path / "log.jsonl").file)
    assert refusal_of(tool, {"last_calls": 3}, Mode.PLAN, None) is None
    assert [len(json.loads(tool.run(last_calls=n))["last_calls"]) for n in (-1, 0, 3, 99)] == [0, 0, 3, 20]
    assert len(tool.run()) < 1000


def test_with_no_log_it_answers_and_does_not_raise():
    assert "cache-harness run" in json.loads(cache_probe())["fix"]
