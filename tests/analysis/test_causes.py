import json

import pytest

from wire import (
    SHORT,
    SYSTEM,
    anthropic,
    call,
    causes,
    dialogue,
    events,
    history,
    message,
    prose,
    responses,
    text,
    tokens_through,
    tool,
    tool_result,
    tool_use,
)

PARENT = anthropic(history(3))
REORDERED_SCHEMA = dict(reversed(tool("write")["input_schema"].items()))


def edited(index, role, *blocks):
    messages = history(4)
    messages[index] = message(role, *blocks)
    return messages


@pytest.mark.parametrize(
    ("fields", "cause", "path", "blocks_read"),
    [
        ({"tools": [tool("read"), tool("write"), tool("grep")]}, "tools_changed", "tools[2]", 0),
        ({"tools": [tool("write")]}, "tools_changed", "tools[0]", 0),
        (
            {"tools": [tool("read"), tool("write", description="New.")]},
            "tools_changed",
            "tools[1].description",
            0,
        ),
        ({"tools": [tool("write"), tool("read")]}, "tools_reordered", "tools[0]", 0),
        (
            {"tools": [tool("read"), tool("write", input_schema=REORDERED_SCHEMA)]},
            "key_order",
            "tools[1].input_schema",
            0,
        ),
        ({"system": [text("New " + SYSTEM, SHORT)]}, "system_changed", "system[0].text", 0),
        ({"system": [text(SYSTEM, SHORT), text("Plan only.")]}, "system_changed", "system[1]", 3),
        ({"model": "claude-opus-5"}, "model_changed", "model", 0),
        ({"tool_choice": {"type": "none"}}, "params_changed", "tool_choice.type", 3),
        (
            {"messages": edited(2, "user", {**tool_result("task_0"), "content": "Cut."})},
            "history_edited",
            "messages[2].content[0].content",
            3,
        ),
        (
            {"messages": edited(1, "assistant", {**tool_use("task_0"), "input": {"limit": 5, "path": "task_0"}})},
            "key_order",
            "messages[1].content[0].input",
            3,
        ),
        (
            {"messages": edited(0, "user", prose("task"), "Note.")},
            "history_edited",
            "messages[0].content[1]",
            3,
        ),
        ({"messages": history(0) + history(4)[3:]}, "history_truncated", "messages[1]", 3),
        ({"messages": [message("user", "Summary."), *history(4)[5:]]}, "history_truncated", "messages[0]", 3),
    ],
)
def test_a_change_has_its_cause_path_and_lost_tokens(fields, cause, path, blocks_read):
    body = anthropic(**{"messages": history(4), **fields})
    event = events(PARENT, body)[1]
    read = tokens_through(body, blocks_read) if blocks_read else 0
    repeated = min(tokens_through(PARENT), tokens_through(body, -2))
    assert causes(event) == [(cause, path)]
    assert (event.predicted.cache_read_tokens, event.findings[0].lost_tokens) == (read, repeated - read)


def test_a_clock_is_named_and_priced_as_a_write_in_place_of_a_read():
    bodies = [anthropic(history(n), system=f"It is 10:0{n}. {SYSTEM}") for n in range(2)]
    (finding,) = events(*bodies)[1].findings
    assert (finding.path, finding.volatile) == ("system", "timestamp")
    assert finding.lost_usd == pytest.approx(tokens_through(bodies[0]) * (2.5 - 0.2) / 1e6)


def test_two_causes_share_the_loss():
    both = anthropic(edited(3, "assistant", tool_use("other")), tools=[tool("write"), tool("read")])
    first, second = events(PARENT, both)[1].findings
    assert (first.cause, second.cause) == ("tools_reordered", "history_edited")
    assert first.lost_tokens == tokens_through(both, 6)
    assert first.lost_tokens + second.lost_tokens == min(tokens_through(PARENT), tokens_through(both, -2))


def test_a_reminder_that_moves_on_is_found_where_it_was():
    before = [*history(1), message("assistant", "Done."), message("user", "Next.", "Plan only.")]
    after = [*before[:-1], message("user", "Next."), message("assistant", "Planned.")]
    event = events(anthropic(before), anthropic([*after, message("user", "More.", "Plan only.")]))[1]
    assert causes(event) == [("history_edited", "messages[4].content[1]")]


def talk(*texts):
    return [message(("user", "assistant")[turn % 2], words) for turn, words in enumerate(texts)]


def with_new_ids(messages):
    return json.loads(json.dumps(messages).replace('id": "', 'id": "new_'))


LOG = "A step was taken. " * 100
OPENING = message("user", "House rules.", "Task.")


@pytest.mark.parametrize(
    ("before", "after", "cause", "path"),
    [
        pytest.param(
            talk("One.", "Done.", "Two.", "Done.", "Three."),
            talk("Two.", "Done.", "Three.", "Done.", "Four."),
            "history_truncated",
            "messages[0]",
            id="a window slides over stock replies",
        ),
        pytest.param(
            [OPENING, *history(2)[1:], message("assistant", "Fixed."), message("user", "Sum up.")],
            [*talk("Summary.", "Fixed."), message("user", "House rules.", "Next.")],
            "history_truncated",
            "messages[0]",
            id="a compaction moves the reminders on",
        ),
        pytest.param(
            talk("One.", "Done.", LOG),
            talk("One.", "Done.", LOG + "Then another."),
            "history_edited",
            "messages[2].content[0].text",
            id="the last message grows",
        ),
        pytest.param(
            history(2), with_new_ids(history(3)), "history_edited", "messages[1].content[0]", id="ids are made anew"
        ),
        pytest.param(
            history(2),
            [*history(1), message("assistant", "Fixed."), message("user", "Next.")],
            "history_edited",
            "messages[3].content[0]",
            id="a finished turn loses its tool calls",
        ),
    ],
)
def test_edits_and_truncations_that_look_like_something_else(before, after, cause, path):
    assert causes(events(anthropic(before), anthropic(after))[1]) == [(cause, path)]


def test_a_dropped_reasoning_item_is_an_edit():
    before = dialogue(1)
    before.insert(2, {"type": "reasoning", "id": "rs_1", "summary": []})
    assert causes(events(responses(before), responses(dialogue(2)))[1]) == [("history_edited", "input[2]")]


def test_a_failed_call_leaves_the_finding_to_its_retry():
    body = anthropic(history(4), tools=[tool("read")])
    _, failed, retry = events(PARENT, call(body, status=529), body)
    assert (causes(failed), causes(retry)) == ([], [("tools_changed", "tools[1]")])


def only_loss(*bodies, times=None):
    (finding,) = events(*bodies, times=times)[-1].findings
    return finding.cause, finding.path, finding.lost_tokens


def test_expired():
    assert only_loss(PARENT, anthropic(history(4)), times=[0, 301]) == (
        "expired",
        None,
        tokens_through(PARENT),
    )


def test_lookback_exceeded():
    wide = anthropic([*history(3), message("assistant", "Go on."), message("user", *"x" * 25)])
    lost = tokens_through(PARENT) - tokens_through(PARENT, 3)
    assert only_loss(PARENT, wide) == ("lookback_exceeded", "cache_control", lost)


def test_no_breakpoint_on_a_long_history():
    first, second = (anthropic(history(n), cache_control=None) for n in (6, 7))
    assert only_loss(first, second) == (
        "no_breakpoint",
        None,
        tokens_through(first) - tokens_through(first, 3),
    )


def test_below_minimum():
    first, second = (anthropic(history(n), system="Be brief.") for n in (0, 1))
    assert only_loss(first, second) == ("below_minimum", None, tokens_through(first))


@pytest.mark.parametrize(("model", "step"), [("gpt-6.1-sol", 1), ("gpt-5.5", 128)])
def test_scope_changed(model, step):
    first, second = (responses(dialogue(n), model=model, prompt_cache_key=f"key-{n}") for n in (0, 1))
    lost = tokens_through(first) // step * step
    assert only_loss(first, second) == ("scope_changed", "prompt_cache_key", lost)


def test_an_unknown_model_loses_tokens_but_no_dollars():
    event = events(*(anthropic(history(n), model="in-house") for n in (0, 1)), times=[0, 999])[1]
    assert event.findings[0].lost_tokens > 0
    assert (event.cost_usd, event.findings[0].lost_usd) == (None, None)
