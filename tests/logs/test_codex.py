"""Codex's rollouts, through the real CLI."""

from itertools import permutations

import pytest

from made_logs import data, events, run, write

START = 1_790_000_000
CALLS = [(9000, 0), (9500, 8960), (9900, 9472)]


def line(kind, at=0, **payload):
    return {"timestamp": START + at, "type": kind, "payload": payload}


def counts(calls):
    return {
        "input_tokens": sum(tokens for tokens, _ in calls),
        "cached_input_tokens": sum(read for _, read in calls),
        "output_tokens": 40 * len(calls),
    }


def token_count(calls, at=0):
    info = {"last_token_usage": counts(calls[-1:]), "total_token_usage": counts(calls)}
    return line("event_msg", at + len(calls), type="token_count", info=info)


def context(model="gpt-5.5", effort="high"):
    return line("turn_context", model=model, effort=effort)


def rollout(name, calls, at=0, **meta):
    told = [token_count(calls[:end], at) for end in range(1, len(calls) + 1)]
    return [line("session_meta", at, id=name, **meta), context(), *told]


@pytest.fixture
def log(tmp_path):
    return lambda *lines, name="rollout": write(tmp_path / f"{name}.jsonl", lines)


def totals(*logs):
    stats = data("stats", *logs)
    usage = stats["measured"]["usage"]
    return stats["calls"], usage["input_tokens"], usage["cache_read_tokens"], usage["output_tokens"]


def total_of(calls):
    return len(calls), *counts(calls).values()


def test_real_rollouts(corpus):
    parent, child, kinds = (corpus / f"logs/codex/{n}.jsonl" for n in ("fork-parent", "fork-child", "record-types"))
    assert totals(parent) == (133, 13_359_699, 12_149_120, 38_414)
    assert totals(parent, child) == totals(child, parent) == totals(child)
    assert totals(child)[0] == 155
    assert totals(kinds) == (1, 16_341, 3584, 81)
    assert run("check", child, parent, kinds).exit_code == 0


def test_repeats_and_events_with_no_counts_are_no_calls(log):
    noise = [token_count(CALLS, at=60), line("event_msg", type="token_count", info=None), line("novel", info=3)]
    assert totals(log(*rollout("a", CALLS), *noise)) == total_of(CALLS)


def test_forks_are_counted_once_in_any_order(log):
    own = [(12_000, 9472), (13_000, 11_904)]
    files = [
        log(*rollout("a", CALLS), name="z"),
        log(*rollout("b", [*CALLS[:2], own[0]], 100, forked_from_id="a"), name="y"),
        log(*rollout("c", [*CALLS[:2], *own], 200, forked_from_id="b"), name="x"),
    ]
    for order in permutations(files):
        assert totals(*order) == total_of([*CALLS, *own])
        assert (data("stats", *order)["threads"], data("stats", *order)["cold_starts"]) == (3, 1)
    assert totals(files[2]) == total_of([*CALLS[:2], *own])


def test_a_fork_is_known_by_its_parents_header_too(log):
    fork = log(line("session_meta", id="b"), *rollout("a", CALLS, 100), name="b")
    assert totals(fork, log(*rollout("a", CALLS[:2]))) == total_of(CALLS)


def test_unrelated_sessions_with_the_same_counts_both_count(log):
    first, second = rollout("a", CALLS), rollout("b", CALLS, 100)
    assert totals(log(*first), log(*second, name="b")) == totals(log(*first, *second)) == total_of(CALLS * 2)


def test_a_total_inherited_without_its_events_is_not_counted(log):
    assert totals(log(*rollout("b", [], forked_from_id="a"), token_count(CALLS))) == total_of(CALLS[-1:])


def test_a_call_with_only_a_total_is_its_growth(log):
    lines = rollout("a", CALLS)
    del lines[-1]["payload"]["info"]["last_token_usage"]
    assert totals(log(*lines)) == total_of(CALLS)


@pytest.mark.parametrize("step", [1, -1])
def test_usage_records_add_only_the_calls_that_no_event_tells_of(log, step):
    first, compaction = (line("token_usage_record", 1, response_id=str(c), usage=counts([c])) for c in CALLS[:2])
    assert totals(log(*rollout("a", []), *[first, token_count(CALLS[:1])][::step], compaction)) == total_of(CALLS[:2])


def test_writes_are_part_of_the_input(log):
    lines = rollout("a", CALLS[:1])
    lines[-1]["payload"]["info"]["last_token_usage"]["cache_write_input_tokens"] = 8000
    usage = events(log(*lines))[0]["reported"]
    assert (usage["input_tokens"], usage["cache_write_tokens"]) == (9000, 8000)


@pytest.mark.parametrize(
    ("between", "call", "at", "expected"),
    [
        (context(effort="low"), (11_000, 8000), 0, []),
        (context(), (3000, 0), 0, []),
        (context(), (11_000, 0), 0, ["unexplained"]),
        (context(), (11_000, 0), 90_000, ["expired"]),
        (context(effort="low"), (11_000, 0), 0, ["params_changed"]),
        (context(model="gpt-5.4"), (11_000, 0), 0, ["model_changed"]),
        (line("compacted", message=""), (4000, 2048), 0, ["history_truncated"]),
    ],
)
def test_a_cause_is_named_only_where_a_record_supports_it(log, between, call, at, expected):
    file = log(*rollout("a", CALLS), between, token_count([*CALLS, call], at))
    assert [finding["cause"] for event in events(file) for finding in event["findings"]] == expected


def test_a_bad_count_is_named_and_fails_the_check(log):
    result = run("check", log(*rollout("a", CALLS), token_count([(-5, 0)])))
    assert result.exit_code == 2 and "rollout.jsonl:6" in result.stderr


def test_a_first_line_that_is_not_utf_8_is_named(log):
    file = log(*rollout("a", CALLS))
    file.write_bytes(b'{"type": "\xff", "payload": {}}\n' + file.read_bytes())
    result = run("check", file)
    assert result.exit_code == 2 and "rollout.jsonl:1" in result.stderr
