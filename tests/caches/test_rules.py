"""Each provider's particular rules, with the figures of the model table."""

import json

import pytest

from cache_harness.caches.paged import PageStore
from cache_harness.core.models import canonical_name
from cache_harness.core.prompt import Handle, Setting
from caches.traffic import lookup, model, reads, serve


@pytest.mark.parametrize(
    ("name", "read"),
    [
        ("gpt-4o", 6016),
        ("gpt-3.5-turbo", 0),
        ("gemini-3.8-flash", 6060),
        ("gemini-4-argon", 4010),
        ("deepseek-chat", 6016),
        ("vllm", 6016),
        ("grok-4", 6060),
    ],
)
def test_an_appended_request_reads_the_one_before_however_it_is_rescaled(name, read):
    first, second = lookup(model(name), "sx uxy", size=1200), lookup(model(name), "sx uxy u", size=1200, scale=1.01)
    assert reads(first, second) == [0, read]


def test_a_point_inside_a_block_is_placed_in_proportion():
    assert reads(lookup(model("grok-4"), "s uxyz"), lookup(model("grok-4"), "s uxzz", scale=2)) == [0, 60]


def test_gemini_4_reads_everything_after_a_long_turn():
    assert reads(*(lookup(model("gemini-4-argon"), words, size=2050) for words in ("sx", "sx u"))) == [0, 4100]


def test_a_request_can_shorten_its_retention():
    _, late = serve(*(lookup(model("gpt-4o"), "sx", time, size=640, ttl_seconds=600) for time in (0, 601)))
    assert (late.usage.cache_read_tokens, late.expired_tokens) == (0, 1280)


def test_deepseek_reads_a_shared_prefix_from_its_third_use():
    assert reads(*(lookup(model("deepseek-chat"), f"sx {last}", size=256) for last in "uac")) == [0, 0, 512]


def test_deepseek_reads_the_reply_too():
    assert reads(*(lookup(model("deepseek-chat"), words, size=128) for words in ("s u", "s u a c r"))) == [0, 512]


def test_pages_leave_the_last_token_and_are_split_by_salt():
    salted = lookup(model("vllm"), "sx", size=64, settings=(Setting("cache_salt", b"1"),))
    assert reads(salted, salted, lookup(model("vllm"), "sx", size=64)) == [0, 64, 0]


def test_a_chain_loses_its_tail_first():
    *_, again = serve(*(lookup(model("vllm", capacity_pages=4), words, size=64) for words in ("sxy", "ux", "sxy u")))
    assert (again.usage.cache_read_tokens, again.expired_tokens) == (128, 192)


@pytest.mark.parametrize(
    ("capacity_pages", "percent"),
    [(1409, 4.9), (5637, 13.1), (11_275, 23.3), (22_550, 31.7), (45_100, 37.4), (90_200, 39.1), (10**9, 39.8)],
)
def test_hit_rates_on_the_mooncake_trace_match_kvcache_simulator(corpus, capacity_pages, percent):
    calls = list(map(json.loads, (corpus / "logs/mooncake/conversation_trace.jsonl").read_text().splitlines()))
    store, half = PageStore(capacity_pages), len(calls) // 2
    hits = [min(512 * store.use(call["hash_ids"]), call["input_length"]) for call in calls]
    rate = sum(hits[half:]) / sum(call["input_length"] for call in calls[half:])
    assert 100 * rate == pytest.approx(percent, abs=0.5)


def test_nova_caches_20k_for_five_minutes_and_writes_free():
    nova = model("amazon.nova-pro-v1:0")
    calls = [lookup(nova, "sxy", time, size=10_000, marks={1: 3600}) for time in (0, 300, 601)]
    assert reads(*calls) == [0, 20_000, 0]
    assert nova.prices.cost_usd(serve(calls[0])[0].usage) == pytest.approx(10_000 * nova.prices.input / 1e6)
    assert reads(*[lookup(nova, "d u", size=2000, marks={1: 300})] * 2) == [0, 0]


def handled(name, action, words="sx", time=0, size=1000):
    return lookup(model(name), words, time, size=size, handle=Handle(action, "h", blocks=int(action == "use")))


def test_a_handle_pays_for_an_hour_and_then_expires():
    created, late = serve(handled("gemini-3.8-flash", "create"), handled("gemini-3.8-flash", "use", "sx u", 3601))
    assert (created.storage_usd, late.usage.cache_read_tokens, late.expired_tokens) == (0.002, 0, 2000)


def test_unknown_rent_is_not_zero():
    assert serve(handled("gemini-3-nebula", "create"))[0].storage_usd is None
    assert serve(handled("gemini-3.8-flash", "renew", ""))[0].storage_usd is None


def test_handles_that_gemini_refuses():
    small, newer = serve(handled("gemini-3.8-flash", "create", size=5), handled("gemini-4-argon", "create"))
    assert "too small" in small.refusal.refusal
    assert "no explicit cache" in newer.refusal.refusal


@pytest.mark.parametrize(
    ("first", "second", "is_shared"),
    [
        ("claude-3-5-sonnet-v2@20241022", "us.anthropic.claude-3-5-sonnet-20241022-v2:0", True),
        ("openai/GPT-4.1", "gpt-4.1", True),
        ("gpt-4o-2024-08-06", "gpt-4o-2024-11-20", False),
        ("gpt-4o", "gpt-4o-2024-11-20", False),
        ("gemini-1.5-pro-001", "gemini-1.5-pro-002", False),
    ],
)
def test_snapshots_have_separate_caches(first, second, is_shared):
    calls = [lookup(model(name), "sx", size=4096, marks={1: 300}) for name in (first, second)]
    assert reads(*calls)[1] == 8192 * is_shared


@pytest.mark.parametrize(
    "names", [("llama3:8b", "llama3:70b"), ("deepseek-coder-v2", "deepseek-coder"), ("deepseek.v3-v1:0", "acme.v3")]
)
def test_different_models_keep_different_names(names):
    assert len(set(map(canonical_name, names))) == 2


@pytest.mark.parametrize("name", ["x-ai/grok-4.1-fast", "mistral-small-latest", "us.meta.llama3-3-70b-instruct-v1:0"])
def test_other_makers_models_are_unknown(name):
    other = model(name)
    assert (other.family, other.known, other.prices, other.is_best_effort) == ("other", False, None, True)
