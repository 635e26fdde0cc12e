import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cache_harness.core.prompt import Handle, Marker, Setting
from caches import reference
from caches.traffic import lookup, model, serve

WORDS = st.lists(st.sampled_from(["ux", "uxy", "uxz", "ax", "c", "c", "r", "rx"]), max_size=5)
SETTINGS = st.sampled_from([()] * 6 + [(Setting("salt", b"1", 0),), (Setting("tool_choice", b"2", 1),)])


@st.composite
def traffic(draw, model, waits, ttls=(), delays=(0, 0, 0, 2, 200), request_ttls=(None,)):
    """Calls that mostly extend or fork an earlier one."""
    histories, lookups, time = [["sxy"], ["sxz"]], [], 0
    for _ in range(draw(st.integers(4, 12))):
        parent = draw(st.sampled_from(histories[::-1]))
        words = parent[: max(len(parent) - draw(st.sampled_from([0, 0, 0, 1, 3])), 1)] + draw(WORDS)
        histories.append(words)
        time += draw(st.sampled_from(waits))
        fields = {"delay": draw(st.sampled_from(delays)), "settings": draw(SETTINGS)}
        if ttls:
            is_openai = model.cache == "openai"
            ends = sorted(draw(st.sets(st.integers(1, len(words)), max_size=7 if is_openai else 4)))
            lifetimes = [draw(st.sampled_from(ttls)) for _ in ends]
            fields["marks"] = dict(zip(ends, lifetimes if is_openai else sorted(lifetimes)[::-1], strict=True))
            fields["automatic_marker"] = Marker("options") if is_openai and draw(st.booleans()) else None
        lookups.append(lookup(model, words, time, ttl_seconds=draw(st.sampled_from(request_ttls)), **fields))
    return lookups


MARKED = {"minimum_tokens": 40, "lookback": 3}
STEPPED = {"minimum_tokens": 30, "step_tokens": 8, "ttl_seconds": 300}
WAITS = [0, 1, 1, 150, 300, 301]
CASES = {
    "claude": (reference.anthropic, traffic(model("claude", **MARKED), [*WAITS, 3400], (300, 3600))),
    "nova": (reference.anthropic, traffic(model("nova", maximum_tokens=75, **MARKED), WAITS, (300, 3600))),
    "gpt-6": (
        reference.openai,
        traffic(model("gpt-6", marker_lookup=4, **MARKED), [0, 1, 900, 1800, 42000], (1800, 1800, 43200)),
    ),
    "gpt-4o": (reference.automatic, traffic(model("gpt-4o", **STEPPED), WAITS, request_ttls=(None, 100))),
    "gemini-4": (reference.automatic, traffic(model("gemini-4", fresh_tail_tokens=25, **STEPPED), WAITS)),
    "deepseek": (reference.deepseek, traffic(model("deepseek", interval_tokens=90, **STEPPED), WAITS)),
    "pages": (reference.paged, traffic(model("vllm", step_tokens=16, capacity_pages=9), WAITS)),
    "tokens": (reference.paged, traffic(model("vllm", step_tokens=1, capacity_pages=150), WAITS)),
    "unbounded": (reference.paged, traffic(model("vllm", step_tokens=20), WAITS)),
}


@pytest.mark.parametrize("case", CASES)
@settings(max_examples=80)
@given(data=st.data())
def test_each_cache_agrees_with_its_reference(case, data):
    expected, strategy = CASES[case]
    lookups = data.draw(strategy)
    usages = [outcome.usage for outcome in serve(*lookups)]
    billed = [(usage.cache_read_tokens, usage.cache_write_tokens, usage.long_write_tokens) for usage in usages]
    assert billed == list(expected(lookups))


ACTIONS, SECONDS = st.sampled_from(["use", "use", "renew", "create"]), st.sampled_from([60, 600, 3600])


@given(st.lists(st.tuples(ACTIONS, st.sampled_from("ab"), SECONDS, SECONDS), max_size=12))
def test_handles_agree_with_their_reference(steps):
    gemini, lookups, time = model("gemini-3.1-pro"), [], 0
    for action, name, ttl, wait in [("create", "a", 3600, 0), ("create", "b", 600, 0), *steps]:
        time += wait
        words = {"create": "sxy", "use": "sxy ux", "renew": ""}[action]
        lookups.append(lookup(gemini, words, time, size=1000, handle=Handle(action, name, ttl, int(action == "use"))))
    for outcome, (read, token_hours) in zip(serve(*lookups), reference.handles(lookups), strict=True):
        assert (outcome.usage.cache_read_tokens, outcome.storage_usd) == (read, pytest.approx(token_hours * 4.5e-6))
