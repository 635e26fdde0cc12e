from hypothesis import given
from hypothesis import strategies as st

import wire
from cache_harness.caches.placement import place_breakpoints
from cache_harness.core.messages import Breakpoint, Message, Request, Text, Tool
from cache_harness.core.models import find_model
from cache_harness.providers.registry import PROVIDERS

QUESTION = Message("user", (Text("Why?"),))
PLACES = [("tools", 0), ("system", 0), ("system", 1), ("system", 2)]


@given(
    st.sampled_from(["anthropic", "openai"]),
    st.lists(st.booleans(), max_size=4),
    st.booleans(),
    st.integers(1, 40),
)
def test_markers_are_accepted_and_reach_the_previous_request(name, lifetimes, long_lived, width):
    provider = PROVIDERS[name]
    model, tools = provider.model(), (Tool("read", "Read.", {"type": "object"}),)
    stable = [Breakpoint(*place, long) for place, long in zip(PLACES, lifetimes, strict=False)]

    def body(*messages):
        points = place_breakpoints(model, stable, messages, long_lived)
        assert len(points) <= 4
        return provider.api.render(Request(model.name, tools, (wire.SYSTEM, "b", "c"), messages, points), model)

    first = body(QUESTION)
    second = body(QUESTION, Message("assistant", (Text("So."),)), Message("user", (Text("And?"),) * width))
    events = wire.events(first, second)
    assert [event.findings for event in events] == [(), ()]
    assert events[1].predicted.cache_read_tokens == wire.tokens_through(first)


def test_the_earliest_marker_goes_and_a_long_one_lifts_those_before_it():
    stable = [Breakpoint(*place, place == ("system", 1)) for place in PLACES]
    assert place_breakpoints(PROVIDERS["anthropic"].model(), stable, [QUESTION]) == (
        Breakpoint("system", 0, True),
        Breakpoint("system", 1, True),
        Breakpoint("system", 2),
        Breakpoint("messages", 0),
    )


def test_an_automatic_cache_gets_none():
    assert place_breakpoints(find_model("gpt-4o", "gpt"), [Breakpoint("system", 0)], [QUESTION]) == ()
