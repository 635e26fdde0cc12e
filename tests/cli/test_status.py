import time

import pytest

import wire
from cache_harness.analysis.replay import replay
from cache_harness.analysis.warmth import Warm, cache_status
from cache_harness.logs import replay_logs
from cache_harness.reports.cache_report import cache_report_blocks
from cache_harness.reports.terminal import render_terminal
from made_logs import data, healthy, run, usage, write
from probe_logs import clocked, growing, handle_calls, probed


def threads(calls, now):
    return cache_status(replay(calls), now, 10).threads


def test_each_lifetime_runs_out_in_turn():
    body = wire.anthropic(wire.history(2), system=[wire.text(wire.SYSTEM, wire.LONG)])
    whole, system = wire.tokens_through(body), wire.tokens_through(body, 3)
    (early,), (later,), (late,) = (threads([wire.call(body, time=0)], now) for now in (100, 400, 4000))
    assert (early.warm, early.is_upper_bound) == ([Warm(whole, 200), Warm(system, 3500)], False)
    assert (later.warm, later.cold_seconds) == ([Warm(system, 3200)], None)
    assert (late.warm, late.cold_seconds) == ([], 400)


def test_another_thread_keeps_a_shared_prefix_warm():
    _, older = threads([*growing(1), *growing(1, 200, "other")], 400)
    assert older.warm == [Warm(wire.tokens_through(wire.anthropic(wire.history(0)), 3), 100)]


@pytest.mark.parametrize("model", ["gpt-6.1-sol", "gpt-4o", "deepseek-chat"])
def test_what_is_warm_is_what_the_same_request_would_read(model):
    body = wire.responses(wire.dialogue(2), model=model)
    (thread,) = threads([wire.call(body, time=0)], 10)
    (warm,) = thread.warm
    just_in_time, too_late = (wire.reads(body, body, times=[0, warm.seconds_left + gap])[1] for gap in (9, 11))
    assert (just_in_time, too_late, thread.is_upper_bound) == (warm.tokens, 0, True)


def test_a_renewed_handle_lasts_longer():
    assert [thread.warm[0].seconds_left for thread in threads(handle_calls(), 700)] == [220, 220]


def test_status_words_each_state():
    now = time.time()
    probed(growing(2, now - 4000))
    probed([*growing(2, now), wire.call(wire.responses("Hi"), time=now)], mode="simulate")
    latest, everything = run("status").stdout, run("status", "--run", "all").stdout
    assert "(simulated)" in latest and "tokens for another" in latest and "nothing was stored" in latest
    assert "expired 1 h 1 min ago" in everything and "expired" not in latest
    assert data("status", "--threads", 1)["older_threads"] == 1


def test_calls_with_no_time_are_left_out(tmp_path):
    assert "no time or no request: 3 calls" in run("status", write(tmp_path / "log.jsonl", healthy())).stdout


@pytest.mark.parametrize("command", [["status"], ["stats"], ["inspect", "--call", 0]])
def test_with_no_log_it_says_how_to_make_one(command):
    result = run(*command)
    assert (result.exit_code, "cache-harness run" in result.stderr) == (2, True)


def test_runs_are_chosen_by_id():
    first, _ = probed(growing(3)), probed(growing(2), mode="simulate")
    choices = [(), ("--run", first.run), ("--run", "all"), (first.file,), (first.file, "--run", "latest")]
    assert [data("stats", *choice)["calls"] for choice in choices] == [2, 3, 5, 5, 2]
    unknown = run("stats", "--run", "nothing")
    assert (unknown.exit_code, first.run in unknown.stderr) == (2, True)


def test_validate_refuses_simulated_runs():
    file = probed(growing(usage=usage(5, 1500)), mode="simulate").file
    refused = run("validate", file)
    assert (refused.exit_code, "simulated run cannot be validated" in refused.stderr) == (2, True)
    probed(growing(2, usage=usage(5, 1500)))
    assert data("validate", file)["overall"]["calls"] == 2
    assert "3 simulated calls" in run("validate", file).stdout


@pytest.mark.parametrize("keep_text", [False, True])
def test_inspect_shows_text_only_if_it_was_kept(keep_text):
    file = probed(clocked(), keep_text=keep_text).file
    shown = run("inspect", "--call", 1).stdout
    assert ("10:01:00" in shown, "--keep-text" in shown) == (keep_text, not keep_text)
    assert run("check", file).exit_code == 1


@pytest.mark.parametrize(("mode", "label"), [("simulate", "(simulated)"), ("observe", "(measured)")])
def test_the_cache_report_labels_its_figures(mode, label):
    file = probed(clocked(usage=usage(5, written=2000)), mode=mode).file
    report = render_terminal(cache_report_blocks(replay_logs([file])))
    assert label in report and "0 read from cache (0.0%)" in report and "system_changed" in report
