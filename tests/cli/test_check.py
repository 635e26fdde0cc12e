import pytest

from made_logs import clocked, data, healthy, rows, run, usage, usage_only, write
from wire import anthropic, history


def test_a_healthy_log_passes(tmp_path):
    result = run("check", write(tmp_path / "log.jsonl", healthy()))
    assert (result.exit_code, result.stdout) == (0, "PASS: nothing to fix in 3 calls\n")


def test_repeats_of_a_fault_are_folded_and_its_place_stays_whole(tmp_path):
    log = write(tmp_path / ("deep" * 30) / "log.jsonl", clocked(4))
    result = run("check", log)
    title, place, loss, fix = rows(result)[1:5]
    assert (result.exit_code, title) == (1, "system_changed at system[0].text (system, a timestamp)")
    assert (place, fix) == (f"{log}:2", "Fix: Move the time into the newest message.")
    assert loss.endswith("in 3 calls, from call 1 to call 3")
    assert rows(result)[-1] == "FAIL: 3 findings to fix in 4 calls"


def test_an_expiry_is_noted_and_fails_nothing(tmp_path):
    lines = [{**line, "ts": 1_800_000_000 + 900 * step} for step, line in enumerate(healthy(2))]
    result = data("check", write(tmp_path / "log.jsonl", lines))
    assert (result["verdict"], result["unavoidable_findings"]) == ("pass", {"expired": 1})


@pytest.mark.parametrize(
    ("allowances", "allowed", "unused"),
    [
        (["system_changed"], 2, []),
        (["system_changed:system"], 2, []),
        (["system_changed:system[0]"], 2, []),
        (["system_changed:system[0].text=2"], 2, []),
        (["system_changed=1"], 1, []),
        (["system_changed=1", "system_changed=1"], 2, []),
        (["system_changed:sys"], 0, ["system_changed:sys"]),
        (["system_changed:system[1]"], 0, ["system_changed:system[1]"]),
        (["system_changed", "system_changed:system", "key_order"], 2, ["system_changed", "key_order"]),
    ],
)
def test_allowances(tmp_path, allowances, allowed, unused):
    arguments = ["check", write(tmp_path / "log.jsonl", clocked()), *(f"--allow={text}" for text in allowances)]
    result, shown = data(*arguments), run(*arguments)
    assert (result["allowed_findings"], result["unused_allowances"]) == (allowed, unused)
    assert (shown.exit_code, shown.stdout.count("was not used")) == (int(allowed < 2), len(unused))


@pytest.mark.parametrize(
    ("allowance", "advice"),
    [("key_order=x", "CAUSE[:PATH][=COUNT]"), ("key_order:", "CAUSE[:PATH][=COUNT]"), ("order", "key_order")],
)
def test_a_bad_allowance_shows_the_right_form(tmp_path, allowance, advice):
    result = run("check", write(tmp_path / "log.jsonl", healthy()), "--allow", allowance)
    assert (result.exit_code, result.stdout, advice in result.stderr) == (2, "", True)


@pytest.mark.parametrize("lines", [[], [usage_only(fresh=5000)], [{**healthy()[0], "status": 529}]])
def test_a_log_with_nothing_to_check_cannot_pass_beside_a_healthy_one(tmp_path, lines):
    logs = write(tmp_path / "good.jsonl", healthy()), write(tmp_path / "bare.jsonl", lines)
    assert (run("check", *logs).exit_code, data("check", *logs)["unchecked_logs"]) == (2, [str(logs[1])])


def test_a_log_of_separate_questions_is_said_to_be_uncompared(tmp_path):
    lines = [{"request": anthropic(history(0, topic))} for topic in "abc"]
    for command in ("check", "stats"):
        assert "3 of 3 calls continue no earlier one" in run(command, write(tmp_path / "apart.jsonl", lines)).stdout
        assert "no earlier one" not in run(command, write(tmp_path / "one.jsonl", healthy())).stdout


def test_a_cost_that_is_known_only_in_part_holds_no_threshold(tmp_path):
    rounds = [{"type": "advisor_message", "model": "house-model", **usage(9000)}, usage(5)]
    log = write(tmp_path / "log.jsonl", [healthy()[0] | {"usage": usage(5) | {"iterations": rounds}}])
    assert run("check", log, "--max-cost", "1").exit_code == 2
    assert "has no price" in run("stats", log).stdout
