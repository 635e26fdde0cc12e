"""Every command and the Python API, each in a new process, as users start them."""

import sys

import pytest

from benchmarks.measuring import CACHE_HARNESS, benchmark_process, children_cpu_seconds
from cache_harness.suite.loading import built_in
from traffic import Agent, mixed_agents, write_log

pytestmark = pytest.mark.benchmark(timer=children_cpu_seconds, group="commands")

# Conversations and turns, for logs of about 5 MB and 200 MB.
SIZES = {"small": (6, 13), "large": (36, 48)}
ROUNDS = {"small": 3, "large": 1}
LOG_COMMANDS = {
    "events": ["events"],
    "stats": ["stats"],
    "stats_html": ["stats", "--html", "page.html"],
    "check": ["check", "--allow", "system_changed"],
    "inspect": ["inspect", "--call", "61"],
    "status": ["status"],
    "validate": ["validate"],
    "advise": ["advise"],
}
OTHER_COMMANDS = {
    "help": ["--help"],
    "init": ["init"],
    "compile": ["compile", built_in("scenarios") / "workspace", "--provider", "anthropic", "--prompt", "Hello."],
    "bench_one": ["bench", "h0", "--no-baselines"],
    "bench_all": ["bench", "--provider", "all", "--no-baselines"],
    "nightly": ["nightly", "h0", "--provider", "anthropic", "--no-baselines", "--no-faults"],
}
# An agent for `run`: it sends each request of a log to the probe.
SENDER = """
import json, os, sys, urllib.request
direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
for line in open(sys.argv[1], "rb"):
    body = json.dumps(json.loads(line)["request"]).encode()
    direct.open(os.environ["ANTHROPIC_BASE_URL"] + "/v1/messages", body).read()
"""


@pytest.fixture(scope="module", params=SIZES)
def size(request):
    return request.param


@pytest.fixture(scope="module")
def log(size, tmp_path_factory):
    agents = mixed_agents("anthropic", logs_usage=True)
    file = write_log(tmp_path_factory.mktemp("logs") / "calls.jsonl", agents, *SIZES[size])
    yield file
    file.unlink()


@pytest.mark.parametrize("name", LOG_COMMANDS)
def test_command(benchmark, name, log, size, tmp_path):
    command = [CACHE_HARNESS, *LOG_COMMANDS[name], log]
    benchmark_process(benchmark, command, ROUNDS[size], cwd=tmp_path, exit_codes=(0, 1))


def test_compare(benchmark, log, size):
    benchmark_process(benchmark, [CACHE_HARNESS, "compare", log, log], ROUNDS[size])


@pytest.mark.parametrize("function", ["read_events", "read_frame", "read_sections", "advise"])
def test_function(benchmark, function, log):
    script = f"import sys, cache_harness; cache_harness.{function}(sys.argv[1])"
    benchmark_process(benchmark, [sys.executable, "-c", script, log])


@pytest.mark.parametrize("name", OTHER_COMMANDS)
def test_command_without_a_log(benchmark, name, tmp_path):
    benchmark_process(benchmark, [CACHE_HARNESS, *OTHER_COMMANDS[name]], cwd=tmp_path)


@pytest.mark.parametrize("calls", [5, 200])
def test_run_an_agent(benchmark, calls, tmp_path):
    log = write_log(tmp_path / "calls.jsonl", [Agent()], 5, calls // 5)
    options = ["--cache", "simulate", "--cache-report"]
    benchmark_process(benchmark, [CACHE_HARNESS, "run", *options, "--", sys.executable, "-c", SENDER, log])
