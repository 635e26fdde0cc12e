import pytest

from wire import SYSTEM, call, causes, dialogue, events, item, prose, reads, responses, split, tokens_through


def explicit(at_2000, at_5000):
    """Messages that end at 2,000 and 5,000 tokens, with markers of these lifetimes."""

    def body(first_words, second_words):
        items = [
            item("developer", prose("one", first_words), at_2000),
            item("user", prose("two", second_words), at_5000),
        ]
        return responses(items, prompt_cache_options={"mode": "explicit"})

    first_words = 2000 - tokens_through(body(0, 0), 1)
    return body(first_words, 5000 - tokens_through(body(first_words, 0)))


@pytest.mark.parametrize(
    ("before", "markers", "expected"),
    [
        (None, ("12h", "30m"), (0, 3000, 2000)),
        (None, ("30m", "12h"), (0, 0, 5000)),
        ("30m", ("30m", "12h"), (0, 0, 5000)),
        ("12h", ("12h", "30m"), (2000, 3000, 0)),
        ("30m", (None, None), (0, 0, 0)),
    ],
)
def test_the_documented_vectors(before, markers, expected):
    assert split(events(explicit(before, None), explicit(*markers))[1]) == expected


def test_the_last_message_is_marked_implicitly():
    first = responses(dialogue(0))
    assert reads(first, responses(dialogue(1))) == [0, tokens_through(first)]


@pytest.mark.parametrize("ttl", [None, "30m"])
def test_a_fixed_developer_message_is_read_only_with_a_marker(ttl):
    bodies = [responses([item("developer", SYSTEM, ttl), item("user", question)]) for question in "AB"]
    assert reads(*bodies)[1] == (tokens_through(bodies[0], 1) if ttl else 0)


def test_a_read_renews_thirty_minutes_but_not_twelve_hours():
    short, long = explicit("30m", None), explicit("12h", None)
    assert reads(*[short] * 4, times=[0, 1700, 3400, 5300]) == [0, 2000, 2000, 0]
    assert reads(long, short, short, times=[0, 40_000, 44_000]) == [0, 2000, 0]


def test_nothing_is_written_below_the_minimum():
    assert split(events(responses("Hi"))[0]) == (0, 0, 0)


def test_an_unsupported_ttl_is_refused():
    assert causes(events(explicit("1h", None))[0]) == [
        ("invalid_markers", "input[0].content[0].prompt_cache_breakpoint")
    ]


def older(instructions):
    return responses("Hi", model="gpt-5.5", instructions=instructions)


RULES = "".join(prose(f"Rule {n}") + "\n" for n in range(100))


def test_older_models_read_the_longest_prefix_in_steps_with_no_write_fee():
    size = tokens_through(older(RULES))
    cold, same, edited = events(older(RULES), older(RULES), older(RULES.replace("Rule 50", "Law 50")))
    assert (split(cold), split(same)) == ((0, 0, 0), (size - size % 128, 0, 0))
    assert size / 2 - 256 < split(edited)[0] <= size / 2
    assert reads(older("Be brief."), older("Be brief.")) == [0, 0]


def test_older_models_renew_only_what_was_read():
    whole, half = older(RULES), older(RULES.replace("Rule 50", "Law 50"))
    _, shared, late = events(whole, half, whole, times=[0, 1000, 2000])
    assert split(late)[0] == split(shared)[0] > 0
    assert reads(call(whole, time=0, first_byte_time=2), call(whole, time=1)) == [0, 0]


@pytest.mark.parametrize(("model", "is_refused"), [("gpt-5.5", True), ("gpt-5.6", False), ("in-house", False)])
def test_older_models_refuse_a_marker(model, is_refused):
    (event,) = events(responses([item("user", SYSTEM, "30m")], model=model))
    assert causes(event) == [("invalid_markers", "input[0].content[0].prompt_cache_breakpoint")] * is_refused
