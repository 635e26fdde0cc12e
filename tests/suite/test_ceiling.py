"""H0's cache reads against the most that each provider's rules allow, worked out here with no cache model."""

import functools
import json
from datetime import datetime
from itertools import pairwise, takewhile

import pytest

import wire
from cache_harness.providers.parser import Parser
from cache_harness.providers.registry import PROVIDERS
from cache_harness.suite.bench import BenchOptions, run_bench

# From the providers' documents: the least that is cached, the step that reads are rounded down to, and the lifetime.
RULES = {
    "anthropic": (1024, 1, 300),
    "bedrock": (1024, 1, 300),
    "openai": (1024, 1, 1800),
    "openai-chat": (1024, 1, 1800),
    "gemini": (4096, 1, 3600),
    "vllm": (64, 64, float("inf")),
}


@pytest.fixture(scope="module")
def h0(tmp_path_factory):
    @functools.cache
    def run(name):
        out = tmp_path_factory.mktemp(name)
        [scenario] = run_bench(BenchOptions(scenarios=("h0",), provider=name, out=out, use_baselines=False)).scenarios
        [log] = (out / "calls").iterdir()
        return scenario.runs[0].events, log.read_text(encoding="utf-8")

    return run


def calls_in(log):
    lines = map(json.loads, log.rstrip().split("\n"))
    return [wire.call(e["request"], url=e["url"], time=datetime.fromisoformat(e["ts"]).timestamp()) for e in lines]


def shared_tokens(before, after):
    """The parser only splits and counts here: blocks are compared by their text, not by our digests."""

    def is_same(pair):
        return len({(block.role, block.kind, block.call_id, block.text) for block in pair}) == 1

    shared = takewhile(is_same, zip(before.blocks, after.blocks, strict=False))
    return after.hidden_tokens + sum(block.tokens for block, _ in shared)


def ceilings(name, calls):
    """By the call's index, for each call but the first and any that follows an expiry."""
    least, step, lifetime_seconds = RULES[name]
    prompts, found = list(map(Parser(keep_text=True).parse, calls)), {}
    for index, (before, after) in enumerate(pairwise(prompts), 1):
        shared = shared_tokens(before, after)
        assert shared == before.tokens - before.closing_tokens  # so a broken prefix cannot lower the ceiling
        if calls[index].time - calls[index - 1].time <= lifetime_seconds:
            found[index] = shared // step * step if shared >= least else 0
    return found


def share_read(events, found):
    return sum(events[index].predicted.cache_read_tokens for index in found) / sum(found.values())


@pytest.mark.parametrize("name", PROVIDERS)
def test_reads_reach_the_ceiling(name, h0):
    events, log = h0(name)
    found = ceilings(name, calls_in(log))
    assert len(found) == len(events) - (1 if name == "vllm" else 2)  # one declared expiry, and vLLM has none
    assert 0.99 <= share_read(events, found) <= 1.01
    assert all(events[index].predicted.cache_read_tokens >= 0.99 * most for index, most in found.items())


def test_losing_the_marker_before_a_wide_turn_falls_short(h0):
    lines = [json.loads(line) for line in h0("bedrock")[1].rstrip().split("\n")]
    for message in (message for line in lines for message in line["request"]["messages"][:-1]):
        message["content"] = [block for block in message["content"] if "cachePoint" not in block]
    calls = calls_in("\n".join(map(json.dumps, lines)))
    assert share_read(wire.events(*calls), ceilings("bedrock", calls)) < 0.99
