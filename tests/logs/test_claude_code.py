"""Claude Code's transcripts, through the real CLI."""

from itertools import permutations

import pytest

from made_logs import data, events, rows, run, write

START = 1_790_000_000


def reply(number, read, written, at=None, output=50, model="claude-sonnet-5", long=False, message=(), **fields):
    usage = {
        "input_tokens": 3,
        "cache_read_input_tokens": read,
        "cache_creation_input_tokens": written,
        "cache_creation": {"ephemeral_1h_input_tokens": written if long else 0},
        "output_tokens": output,
    }
    message = {"id": f"msg_{number}", "model": model, "content": [], "usage": usage, **dict(message)}
    time = START + (10 * number if at is None else at)
    return {"type": "assistant", "sessionId": "s", "timestamp": time, "message": message, **fields}


def record(kind, **fields):
    return {"type": kind, "sessionId": "s", **fields}


def snapshot(**parts):
    return record("attachment", attachment={"type": "prompt_snapshot", **parts})


def diagnosed(reason):
    return {"diagnostics": {"cache_miss_reason": {"type": reason}}}


@pytest.fixture
def log(tmp_path):
    return lambda *lines, name="session.jsonl": write(tmp_path / name, lines)


def causes(*logs):
    return [finding["cause"] for event in events(*logs) for finding in event["findings"]]


def totals(*logs):
    stats = data("stats", *logs)
    return stats["calls"], stats["measured"]["usage"]["cache_read_tokens"], stats["measured"]["usage"]["output_tokens"]


@pytest.mark.parametrize(
    ("name", "calls", "read"), [("session", 13, 293_447), ("thinking-split-lines", 2, 32_612), ("record-types", 1, 0)]
)
def test_real_transcripts(corpus, name, calls, read):
    file = corpus / "logs" / "claude-code" / f"{name}.jsonl"
    assert totals(file)[:2] == (calls, read)
    assert (causes(file), run("check", file).exit_code) == ([], 0)


def test_the_lines_of_a_response_are_one_call_with_the_whole_output(log):
    assert totals(log(reply(0, 700, 9000, output=1), reply(0, 700, 9000, output=80, requestId="r"))) == (1, 700, 80)


def test_other_records_and_empty_usage_are_skipped(log):
    opening = [{"type": "summary", "summary": "Earlier", "leafUuid": "u"}] * 20
    others = [{"type": "file-history-snapshot", "snapshot": {}}, record("novel", message=7, timestamp="soon")]
    error = reply(1, 0, 0, model="<synthetic>", message={"usage": {"input_tokens": 0, "output_tokens": 0}})
    file = log(*opening, *others, reply(0, 700, 9000), error)
    assert (totals(file), run("stats", file).exit_code) == ((1, 700, 50), 0)


def test_a_resumed_session_is_counted_once_and_continues_its_source(log):
    first = [reply(0, 0, 9000), reply(1, 9000, 500)]
    resumed = [{**line, "sessionId": "r"} for line in [*first, reply(2, 0, 9600, at=5000)]]
    for files in permutations([log(*first, name="a.jsonl"), log(*resumed, name="b.jsonl")]):
        assert (totals(*files), causes(*files)) == ((3, 9000, 150), ["expired"])


def test_a_file_of_copies_alone_is_still_checked(log):
    lines = reply(0, 0, 9000), reply(1, 9000, 500)
    assert run("check", log(*lines, name="a.jsonl"), log(*lines, name="b.jsonl")).exit_code == 0


def test_sub_agents_are_chains_of_their_own(log, tmp_path):
    log(reply(0, 0, 9000), reply(1, 0, 8000, isSidechain=True, agentId="a"), reply(3, 9000, 500))
    log(reply(2, 0, 7000, model="claude-haiku-4-5"), name="s/subagents/agent-b.jsonl")
    assert (data("stats", tmp_path)["threads"], causes(tmp_path)) == (3, [])


def test_sub_agents_without_ids_are_told_apart_by_their_parents(log):
    starts = [record("user", isSidechain=True, uuid=name, parentUuid=None) for name in "ab"]
    steps = [(0, 9000, "a"), (0, 8000, "b"), (9000, 100, "u0"), (8000, 100, "u1")]
    replies = [reply(n, r, w, isSidechain=True, uuid=f"u{n}", parentUuid=p) for n, (r, w, p) in enumerate(steps)]
    assert [event["parent"] for event in events(log(*starts, *replies))] == [None, None, 0, 1]


def test_an_advisor_is_billed_beside_the_response(log):
    line = reply(0, 700, 9000)
    advisor = {"type": "advisor_message", "model": "claude-opus-5", "input_tokens": 9900, "output_tokens": 400}
    line["message"]["usage"]["iterations"] = [{"type": "message", "input_tokens": 3}, advisor]
    assert (totals(log(line, line)), causes(log(line))) == ((2, 700, 450), [])


@pytest.mark.parametrize(
    ("later", "expected"),
    [
        ([reply(1, 30_000, 900, effort="low")], []),
        ([reply(1, 0, 31_000)], ["unexplained"]),
        ([reply(1, 20_000, 11_000)], ["unexplained"]),
        ([reply(1, 0, 31_000, model="claude-opus-5")], ["model_changed"]),
        ([reply(1, 20_000, 11_000, at=400)], ["expired"]),
        ([reply(1, 0, 31_000, effort="low")], ["params_changed"]),
        ([record("system", subtype="compact_boundary"), reply(1, 9000, 3000)], ["history_truncated"]),
        ([record("system", subtype="compact_boundary", isSidechain=True), reply(1, 0, 31_000)], ["unexplained"]),
        ([snapshot(systemPrompt=["Be brief."]), reply(1, 0, 31_000)], ["system_changed"]),
        ([snapshot(systemPrompt=["Be kind."], tools=[{"name": "a"}]), reply(1, 0, 31_000)], ["unexplained"]),
        ([reply(1, 0, 31_000), reply(1, 0, 31_000, message=diagnosed("tools_changed"))], ["tools_changed"]),
        ([reply(1, 9000, 22_000, message=diagnosed("messages_changed"))], ["history_edited"]),
        ([reply(1, 0, 31_000, message=diagnosed("unavailable"))], ["unexplained"]),
        ([reply(1, 2000, 9000, message=diagnosed("messages_changed"))], []),
        ([reply(1, 20_000, 5000)], []),
    ],
)
def test_a_cause_is_named_only_where_a_record_supports_it(log, later, expected):
    assert causes(log(snapshot(systemPrompt=["Be kind."]), reply(0, 0, 30_000, effort="high"), *later)) == expected


@pytest.mark.parametrize(
    ("later", "cause"),
    [
        ([reply(1, 0, 31_000, at=900)], "unexplained"),
        ([reply(1, 0, 31_000, at=4000)], "expired"),
        ([reply(1, 30_000, 5000), reply(2, 30_000, 6000, at=900)], "expired"),
        ([reply(1, 0, 1500), reply(2, 0, 6000, at=900)], "expired"),
    ],
)
def test_a_gap_is_held_against_the_lifetime_in_use(log, later, cause):
    assert causes(log(reply(0, 0, 30_000, long=True), *later)) == [cause]


@pytest.mark.parametrize("read", [9000, 25_000])
def test_stripped_thinking_fails_no_check(log, read):
    model = "claude-sonnet-4-5"
    turn = reply(1, read, 31_000 - read, model=model, message=diagnosed("messages_changed"))
    assert run("check", log(reply(0, 0, 30_000, model=model), turn)).exit_code == 0


def test_check_fails_on_a_fault_on_damage_and_on_no_calls(log):
    assert run("check", log(reply(0, 0, 9000), reply(1, 0, 9100, model="claude-opus-5"))).exit_code == 1
    damaged = run("check", log(reply(0, 0, 9000), reply(0, "many", 9000)))
    assert damaged.exit_code == 2 and "session.jsonl:2" in damaged.stderr
    assert run("check", log(record("user"))).exit_code == 2


@pytest.mark.parametrize(
    ("command", "exit_code"),
    [("stats", 0), ("check", 0), ("status", 0), ("inspect --call 1", 0), ("advise", 2), ("validate", 2)],
)
def test_each_command_says_what_a_transcript_lacks(log, command, exit_code):
    result = run(*command.split(), log(reply(0, 0, 9000), reply(1, 9000, 500)))
    assert result.exit_code == exit_code
    assert "no requests" in " ".join([*rows(result), *result.stderr.split()])


def test_status_is_read_from_the_last_bill(log, monkeypatch):
    monkeypatch.setattr("time.time", lambda: START + 610)
    (thread,) = data("status", log(reply(0, 0, 9000, long=True), reply(1, 9000, 500)))["threads"]
    assert thread["warm"] == [{"tokens": 9000, "seconds_left": 3000}]
