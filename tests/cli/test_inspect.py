import pytest

from made_logs import clocked, healthy, rows, run, usage, usage_only, write
from wire import dialogue, item, responses, tool


def inspect(tmp_path, lines, call):
    return rows(run("inspect", write(tmp_path / "log.jsonl", lines), "--call", call))


def row(shown, start):
    return next(line for line in shown if line.startswith(start))


def test_a_break_shows_the_text_that_changed_and_the_cut(tmp_path):
    shown = inspect(tmp_path, clocked(), 2)
    assert "Its parent is call 1" in shown
    assert row(shown, "was: …").endswith("It is 10:01:00 now.")
    assert row(shown, "now: …").endswith("It is 10:02:00 now.")
    assert "written cut: system_changed, marker" in row(shown, "system[0]")


def test_a_removed_tool_is_shown_against_nothing(tmp_path):
    lines = healthy(2)
    lines[1]["request"]["tools"] = [tool("read")]
    shown = inspect(tmp_path, lines, 1)
    assert ("write" in row(shown, "was: "), row(shown, "now: ")) == (True, "now: (nothing)")


@pytest.mark.parametrize("billed", [None, usage(3, written=1100), usage(3, written=9000)])
def test_blocks_are_read_up_to_the_parents_end_whatever_it_was_billed(tmp_path, billed):
    first, second = healthy(2)
    shown = inspect(tmp_path, [{**first, "usage": billed}, second], 1)
    assert row(shown, "messages[0]").endswith(" read")
    assert row(shown, "messages[1]").endswith(" written")


def test_a_chained_call_shows_its_whole_prompt_once(tmp_path):
    response = {"id": "resp_1", "output": [{"type": "message", **item("assistant", "Done.")}]}
    first = {"request": responses(dialogue(0)), "response": response, "usage": {"input_tokens": 1600}}
    second = {"request": responses([item("user", "Next")], previous_response_id="resp_1")}
    shown = inspect(tmp_path, [first, second], 1)
    fates = [line for line in shown if line.startswith("input[")]
    assert (fates[0].endswith(" read"), fates[-1].endswith(" read")) == (True, False)


def test_a_call_with_no_request_shows_its_usage(tmp_path):
    shown = inspect(tmp_path, [usage_only(fresh=5, read=2000)], 0)
    assert {"Reported 2,005 2,000 0 5 0", "Its request cannot be rebuilt from the log"} <= set(shown)


def test_prompt_text_cannot_steer_the_terminal(tmp_path):
    lines = healthy(2)
    lines[1]["request"]["system"] = "\x1b[2J[bold]"
    assert r"now: \x1b[2J[bold]" in inspect(tmp_path, lines, 1)


@pytest.mark.parametrize("call", [-1, 3])
def test_a_call_that_is_not_there_gives_the_range(tmp_path, call):
    result = run("inspect", write(tmp_path / "log.jsonl", healthy()), "--call", call)
    assert (result.exit_code, "from 0 to 2" in result.stderr) == (2, True)


def test_a_secret_that_changed_is_hidden(tmp_path):
    lines = healthy(2)
    for step, line in enumerate(lines):
        line["request"]["system"] = f"Sign in with DB_PASSWORD={'Zq7vK2mX9cLw' * 4}{step}."
    shown = inspect(tmp_path, lines, 1)
    assert "[REDACTED:" in row(shown, "was: ") and "Zq7v" not in "".join(shown)
