import pytest

from wire import (
    LONG,
    SHORT,
    SYSTEM,
    anthropic,
    call,
    events,
    history,
    message,
    prose,
    reads,
    split,
    text,
    tokens_through,
    tool,
    tool_result,
    tool_use,
)

FIRST, SECOND = anthropic(history(0)), anthropic(history(1))


def test_tokens_split_into_read_long_write_short_write_and_plain():
    system = [text(SYSTEM, LONG), text(prose("notes"), LONG)]
    question = message("user", text(prose("task"), SHORT), "unmarked tail")
    body = anthropic([question], system=system, cache_control=None)
    hit, long_end, last = (tokens_through(body, blocks) for blocks in (3, 4, 5))
    event = events(anthropic(history(0), system=system[:1], cache_control=None), body)[1]
    assert split(event) == (hit, last - long_end, long_end - hit)
    assert event.predicted.uncached_tokens > 0


def test_a_prefix_that_was_never_marked_is_not_read():
    assert reads(anthropic(history(0), system=SYSTEM), anthropic(history(0, "other"))) == [0, 0]


@pytest.mark.parametrize(("added", "blocks_read"), [(19, 4), (20, 3)])
def test_the_lookback_tries_twenty_positions(added, blocks_read):
    wide = anthropic([*history(0), message("assistant", "Go on."), message("user", *"x" * (added - 1))])
    assert reads(FIRST, wide)[1] == tokens_through(FIRST, blocks_read)


def test_parallel_calls_are_one_position():
    ids = [f"c{n}" for n in range(30)]
    turn = [message("assistant", *map(tool_use, ids)), message("user", *map(tool_result, ids))]
    assert reads(FIRST, anthropic(history(0) + turn))[1] == tokens_through(FIRST)


def test_the_minimum_depends_on_the_model():
    body = anthropic(history(0), model="claude-haiku-4-5")
    assert 1024 < tokens_through(body) < 4096
    assert list(map(split, events(body, body))) == [(0, 0, 0)] * 2


def test_a_read_renews_the_entry():
    size = tokens_through(FIRST)
    assert reads(*[FIRST] * 4, times=[0, 299, 598, 899]) == [0, size, size, 0]


def test_a_read_renews_the_entries_inside_it():
    inner_unmarked, other = anthropic(history(1), system=SYSTEM), anthropic(history(0, "other"))
    assert reads(FIRST, inner_unmarked, other, times=[0, 200, 400])[2] == tokens_through(FIRST, 3)


def test_an_hour_entry_outlives_the_tail():
    body = anthropic(history(0), system=[text(SYSTEM, LONG)])
    assert reads(body, body, body, times=[0, 3500, 7200]) == [0, tokens_through(body, 3), 0]


def test_an_entry_is_readable_once_its_response_starts():
    calls = [call(FIRST, time=time, first_byte_time=time + 2) for time in (0, 1, 2)]
    assert reads(*calls) == [0, 0, tokens_through(FIRST)]


def test_a_failed_call_writes_nothing():
    assert reads(call(FIRST, status=529), SECOND) == [0, 0]


THINKING = {"type": "thinking", "thinking": "Hm.", "signature": "s", "cache_control": SHORT}
DEFERRED = tool("b", defer_loading=True, cache_control=SHORT)


@pytest.mark.parametrize(
    ("fields", "path", "error"),
    [
        ({"system": [text("a", SHORT)] * 5, "cache_control": None}, "system[4].cache_control", "Found 5."),
        ({"system": [text("a", SHORT)] * 4}, "cache_control", "A maximum of 4 blocks"),
        (
            {"system": [text("a", SHORT), text("b", LONG)]},
            "system[1].cache_control",
            "system.1.cache_control.ttl: a ttl='1h' cache_control block must not come after a ttl='5m'",
        ),
        ({"system": [text("", SHORT)]}, "system[0].cache_control", "cannot be set for empty text"),
        ({"system": [text("a", {**SHORT, "ttl": "2h"})]}, "system[0].cache_control", "'5m' or '1h'"),
        ({"tools": [tool("a"), DEFERRED]}, "tools[1].cache_control", "Tool 'b' cannot have both"),
        ({"tools": [tool("a", defer_loading=True)]}, "tools", "All tools cannot be deferred."),
        ({"messages": [message("assistant", THINKING)]}, "messages[0].content[0].cache_control", "Extra"),
        ({"system": None, "messages": [message("user", text("a", LONG))]}, "cache_control", "same ttl"),
    ],
)
def test_what_the_provider_refuses(fields, path, error):
    (event,) = events(anthropic(**{"messages": history(0), **fields}))
    (finding,) = event.findings
    assert (finding.cause, finding.path, event.failed, event.cost_usd) == ("invalid_markers", path, True, 0)
    assert error in finding.fix
