"""The probe and the paged cache model, held against a real prefix cache: llama.cpp's server."""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import httpx2
import pytest

from oracles.prompts import CASES, INSIDE_FIRST_PIECE

MISS_BELOW, HIT_FROM = 0.1, 0.8  # shares of the prompt read from the cache; between them is a partial hit
PIECE_TOKENS = 100
SENT = [*CASES, INSIDE_FIRST_PIECE]
MODELS = '[models]\nsmollm2 = { family = "vllm", step_tokens = 1 }\n'


class Observed(NamedTuple):
    reply: dict
    event: dict


def outcome(usage):
    share = usage["cache_read_tokens"] / usage["input_tokens"]
    return "miss" if share < MISS_BELOW else "partial" if share < HIT_FROM else "hit"


def json_lines_from_cli(folder, *arguments):
    environment = {
        "PATH": os.defpath,
        "HOME": str(folder),
        "OPENAI_API_KEY": "dummy",
        "CACHE_HARNESS_MODELS": str(folder / "models.toml"),
    }
    command = [sys.executable, "-m", "cache_harness", *arguments]
    done = subprocess.run(command, env=environment, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


@pytest.fixture(scope="module")
def calls(llama_url, tmp_path_factory):
    """Each case's reply and event by name, from one observed run in which every other request streams."""
    folder = tmp_path_factory.mktemp("observed")
    requests = [
        {"model": "smollm2", "messages": case.messages, "max_tokens": 4, "temperature": 0, "stream": index % 2 == 1}
        for index, case in enumerate(SENT)
    ]
    (folder / "requests.json").write_text(json.dumps(requests))
    (folder / "models.toml").write_text(MODELS)
    observe = ["run", "--cache", "observe", "--upstream", f"{llama_url}/v1", "--log", "probe.jsonl"]
    client = [sys.executable, Path(__file__).with_name("client.py"), "requests.json"]
    replies = json_lines_from_cli(folder, *observe, "--", *client)
    events = json_lines_from_cli(folder, "events", "probe.jsonl")
    calls = {case.name: Observed(reply, event) for case, reply, event in zip(SENT, replies, events, strict=True)}
    print_table(calls)
    return calls


def print_table(calls):
    print(f"\n{'Tokens read, of the prompt':32}{'Server':24}Model")
    for name, (_, event) in calls.items():
        usages = event["reported"], event["predicted"]
        cells = [f"{usage['cache_read_tokens']} of {usage['input_tokens']}, {outcome(usage)}" for usage in usages]
        print(f"{name:32}{cells[0]:24}{cells[1]}")


@pytest.mark.parametrize("name", [case.name for case in SENT])
def test_recorded_usage_is_the_servers(calls, name):
    reply, event = calls[name]
    usage, timings = reply["usage"], reply["timings"]
    recorded = [event["reported"][key] for key in ("input_tokens", "cache_read_tokens", "output_tokens")]
    cached_tokens = usage["prompt_tokens_details"]["cached_tokens"]
    assert recorded == [usage["prompt_tokens"], cached_tokens, usage["completion_tokens"]]
    assert recorded == [timings["cache_n"] + timings["prompt_n"], timings["cache_n"], timings["predicted_n"]]


def test_recorded_totals_match_counters_that_never_passed_through_the_probe(calls, llama_url):
    lines = httpx2.get(f"{llama_url}/metrics", trust_env=False).text.splitlines()
    counters = dict(line.split() for line in lines if line.startswith("llamacpp:"))
    usages = [call.event["reported"] for call in calls.values()]
    computed_tokens = sum(usage["input_tokens"] - usage["cache_read_tokens"] for usage in usages)
    assert computed_tokens == float(counters["llamacpp:prompt_tokens_total"])
    assert sum(usage["output_tokens"] for usage in usages) == float(counters["llamacpp:tokens_predicted_total"])


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_paged_model_has_the_servers_outcome(calls, case):
    event = calls[case.name].event
    assert outcome(event["predicted"]) == outcome(event["reported"]) == case.expected


def test_a_change_inside_a_piece_costs_the_model_that_piece_at_most(calls):
    event = calls[INSIDE_FIRST_PIECE.name].event
    assert outcome(event["reported"]) == INSIDE_FIRST_PIECE.expected
    assert 0 <= event["reported"]["cache_read_tokens"] - event["predicted"]["cache_read_tokens"] <= PIECE_TOKENS
