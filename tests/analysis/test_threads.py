import os
import subprocess
import sys
from pathlib import Path

import wire
from wire import anthropic, call, events, history, message


def quiet_parents(*bodies, times=None):
    replayed = events(*bodies, times=times)
    assert [event.findings for event in replayed] == [()] * len(bodies)
    return [event.parent for event in replayed]


def steps(*counts):
    return [anthropic(history(count)) for count in counts]


def test_interleaved_conversations_keep_their_threads():
    bodies = [anthropic(history(step, topic)) for step in range(3) for topic in "ab"]
    assert quiet_parents(*bodies) == [None, None, 0, 1, 2, 3]
    assert [event.thread for event in events(*bodies)] == ["t1", "t2"] * 3


def test_stock_phrases_do_not_join_conversations():
    stock = [message("assistant", "Done."), message("user", "Go on.")]
    bodies = [anthropic(history(0, topic) + stock * turns) for turns in range(3) for topic in "ab"]
    assert quiet_parents(*bodies) == [None, None, 0, 1, 2, 3]


def test_a_retry_follows_the_call_that_it_repeats():
    assert quiet_parents(*steps(0, 1, 1, 2)) == [None, 0, 1, 2]


def test_a_fork_from_an_earlier_turn():
    fork = anthropic(history(1) + history(1, "fork")[1:])
    assert quiet_parents(*steps(0, 1, 2, 3), fork, *steps(4)) == [None, 0, 1, 2, 1, 3]


def test_a_fork_from_a_turn_that_the_log_lacks():
    fork = anthropic(history(1) + history(1, "fork")[1:])
    assert quiet_parents(*steps(2), fork, *steps(3)) == [None, 0, 0]


def test_a_side_question_on_the_same_reply():
    answered = [*history(1), message("assistant", "Fixed.")]
    side, main = (anthropic([*answered, message("user", text)]) for text in ("Suggest a prompt.", "Thanks."))
    assert quiet_parents(*steps(0, 1), side, main) == [None, 0, 1, 1]


def test_a_title_request_is_its_own_thread():
    title = anthropic(history(0), tools=None, system="Write a title.")
    assert quiet_parents(title, *steps(0, 1)) == [None, None, 1]


def test_calls_are_folded_in_time_order_and_reported_in_input_order():
    assert quiet_parents(*steps(1, 0, 2), times=[10, 0, 20]) == [1, None, 0]


def test_the_session_tells_twins_apart():
    calls = [call(body, session=session) for body in steps(0, 1, 2) for session in "ab"]
    assert quiet_parents(*calls) == [None, None, 0, 1, 2, 3]


def test_events_are_the_same_under_any_hash_seed():
    script = (
        "from wire import *\n"
        "print(events(*(anthropic(history(n % 4), model=f'claude-opus-{4 + n % 3}') for n in range(24))))"
    )
    environment = {**os.environ, "PYTHONPATH": str(Path(wire.__file__).parent)}
    first, second = (
        subprocess.check_output([sys.executable, "-c", script], env={**environment, "PYTHONHASHSEED": seed})
        for seed in "12"
    )
    assert first == second
    assert first.count(b"CacheUsage(") == 24


def test_a_prefill_joins_no_questions():
    bodies = [anthropic([*history(0, topic), message("assistant", "{")]) for topic in "abc"]
    assert quiet_parents(*bodies) == [None] * 3


def test_an_opening_greeting_joins_no_conversations():
    bodies = [anthropic([message("assistant", "Hello!"), *history(0, name)], system=name) for name in "ab"]
    assert quiet_parents(*bodies) == [None, None]


def test_a_session_shows_a_switch_of_model_on_the_second_call():
    first, second = anthropic(history(0)), anthropic(history(1), model="claude-opus-5")
    assert wire.causes(events(call(first, session="s"), call(second, session="s"))[1]) == [("model_changed", "model")]
    assert quiet_parents(call(first, session="s"), call(second, session="t")) == [None, None]
    title = second | {"system": "Name this chat.", "tools": []}
    assert quiet_parents(call(first, session="s"), call(title, session="s")) == [None, None]


def test_a_note_past_the_last_marker_may_be_dropped():
    def noted(step, *, marker_first, words=0):
        *earlier, last = history(step)
        block, note = last["content"][0], wire.text(wire.prose(f"It is 10:0{step}.", words))
        (block if marker_first else note)["cache_control"] = wire.SHORT
        return anthropic([*earlier, message("user", block, note)], cache_control=None)

    assert quiet_parents(*(noted(step, marker_first=True) for step in range(3))) == [None, 0, 1]
    long_notes = [noted(step, marker_first=True, words=2000) | {"cache_control": wire.SHORT} for step in range(2)]
    assert [cause for cause, _ in wire.causes(events(*long_notes)[1])] == ["history_edited"]
    _, cached_with_note = events(*(noted(step, marker_first=False) for step in range(2)))
    assert wire.causes(cached_with_note) == [("history_edited", "messages[0].content[1]")]
