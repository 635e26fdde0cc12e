"""`stats` on traffic that defeats memoising. Each shape is run at two sizes, and may grow no faster than its log."""

import os
from dataclasses import dataclass

import msgspec
import pytest

from benchmarks.measuring import CACHE_HARNESS, benchmark_process, children_cpu_seconds, measure
from traffic import Agent, spaced_ascii, write_log

pytestmark = pytest.mark.benchmark(timer=children_cpu_seconds, group="shapes")

# The large log has four times the bytes, so a quadratic cost would take sixteen times as long.
TIME_NOISE = 1.5
# Keeping the bodies would take 1. The first 30 MiB of growth hide under the peak of loading the vocabulary.
MOST_MEMORY_PER_BYTE = 0.35


@dataclass(frozen=True)
class Shape:
    agent: Agent
    small: tuple[int, int]  # conversations and turns
    large: tuple[int, int]
    encode: object = msgspec.json.encode


BRIEF = {"tools": 5, "system_characters": 4000}
SHAPES = {
    "all_different": Shape(Agent(tools=3, shares_text=False), (300, 1), (1200, 1)),
    "5000_conversations": Shape(Agent(**BRIEF, result_characters=200), (1250, 2), (5000, 2)),
    "2000_turns": Shape(Agent(**BRIEF, result_characters=40), (1, 1000), (1, 2000)),
    "sliding_window": Shape(Agent(window_turns=50), (1, 250), (1, 1000)),
    "1000_tools": Shape(Agent(tools=1000), (2, 30), (8, 30)),
    "1000_tools_shuffled": Shape(Agent(tools=1000, shuffles_tools=True), (2, 30), (8, 30)),
    "images": Shape(Agent(image_pixels=800), (4, 4), (16, 4)),
    "spaced_ascii": Shape(Agent(shares_text=False), (9, 48), (36, 48), spaced_ascii),
    "usage": Shape(Agent(logs_usage=True), (9, 48), (36, 48)),
    "paged_cache": Shape(Agent(api="chat", model="small-server"), (9, 48), (36, 48)),
}
MODELS = '[models]\nsmall-server = { family = "vllm", capacity_pages = 10_000 }\n'


def use_one_core():
    """A second worker brings a vocabulary of its own, and that step would look like growth."""
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="this system cannot hold a process to one core")
@pytest.mark.parametrize("name", SHAPES)
def test_shape(benchmark, name, tmp_path, monkeypatch):
    shape, log = SHAPES[name], tmp_path / "calls.jsonl"
    (tmp_path / "models.toml").write_text(MODELS)
    monkeypatch.setenv("CACHE_HARNESS_MODELS", str(tmp_path / "models.toml"))
    command = [CACHE_HARNESS, "stats", log]

    def write_mib(size):
        return write_log(log, [shape.agent], *size, shape.encode).stat().st_size / 2**20

    try:
        small_mib, small = write_mib(shape.small), measure(command, preexec_fn=use_one_core)
        large_mib, large = write_mib(shape.large), benchmark_process(benchmark, command, preexec_fn=use_one_core)
    finally:
        log.unlink()
    time_growth, added_mib = large.cpu_seconds / small.cpu_seconds, large.peak_mib - small.peak_mib
    benchmark.extra_info |= {
        "log_mib": round(large_mib),
        "log_growth": round(large_mib / small_mib, 1),
        "time_growth": round(time_growth, 1),
        "added_mib": round(added_mib),
    }
    assert time_growth <= TIME_NOISE * large_mib / small_mib
    assert added_mib <= MOST_MEMORY_PER_BYTE * (large_mib - small_mib)
