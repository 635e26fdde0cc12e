"""Each body is 200 kB and extends the one before. The probe is the real command, in a process of its own."""

import http.client
import json
import statistics
import time
from contextlib import closing

import pytest

from upstream import logged, serve, stream, upstream

ROUNDS = 100

pytestmark = pytest.mark.benchmark(timer=time.perf_counter)  # our own CPU time would leave the probe out


def exchange(number, lines):
    text = "\n".join(f"{line}: total_{number} = compute(items[{line}], limit={number * line})" for line in range(lines))
    call = {"type": "tool_use", "id": f"t{number}", "name": "read", "input": {"path": f"src/{number}.py"}}
    result = {"type": "tool_result", "tool_use_id": f"t{number}", "content": text}
    return [{"role": "assistant", "content": [call]}, {"role": "user", "content": [result]}]


@pytest.fixture(scope="module")
def bodies():
    messages = [{"role": "user", "content": "Review this."}]
    body = {"model": "claude-sonnet-5", "max_tokens": 99, "stream": True, "cache_control": {"type": "ephemeral"}}
    body |= {"tools": [{"name": "read", "input_schema": {"type": "object"}}], "messages": messages}
    while len(json.dumps(body)) < 200_000:
        messages += exchange(len(messages), lines=80)
    return [json.dumps(body).encode() for _ in range(ROUNDS + 1) if not messages.extend(exchange(len(messages), 3))]


def connect(url):
    return closing(http.client.HTTPConnection(url.removeprefix("http://")))


def until_first_byte(connection, body):
    connection.request("POST", "/anthropic/v1/messages", body)
    response = connection.getresponse()
    response.read(1)
    assert response.status == 200
    return response


def time_call(connection, body):
    """Milliseconds to the body's first byte, and to its last."""
    start = time.perf_counter()
    response = until_first_byte(connection, body)
    first = time.perf_counter()
    response.read()
    return (first - start) * 1000, (time.perf_counter() - start) * 1000


def test_simulate_a_call(benchmark, bodies, tmp_path):
    with serve("--cache", "simulate", "--log", tmp_path / "log") as (_, url), connect(url) as probe:
        time_call(probe, bodies[0])
        times, rest = [], iter(bodies[1:])
        benchmark.pedantic(lambda: times.append(time_call(probe, next(rest))[1]), rounds=ROUNDS)
    benchmark.extra_info["median_ms"] = statistics.median(times)
    assert logged(tmp_path / "log")[-1].predicted.cache_read_tokens > 40_000


def test_observe_a_call(benchmark, bodies, tmp_path):
    def respond(handler):
        first, *rest = stream()
        handler.begin()
        handler.chunks(first)
        time.sleep(0.005)  # a model takes longer still over its answer
        handler.chunks(*rest, b"")

    with (
        upstream(respond) as server,
        serve("--cache", "observe", "--upstream", server.url, "--log", tmp_path / "log") as (_, url),
        connect(url) as probe,
        connect(server.url) as direct,
    ):
        time_call(probe, bodies[0])
        responses, rest = [], iter(bodies[1:])
        # The upstream's pause is left out: it would not shrink on a faster machine, as the reference does.
        benchmark.pedantic(
            lambda: responses.append(until_first_byte(probe, next(rest))),
            teardown=lambda: responses[-1].read(),
            rounds=ROUNDS,
        )
        baseline = statistics.median(time_call(direct, body)[0] for body in bodies)
    benchmark.extra_info["added_ms"] = benchmark.stats["median"] * 1000 - baseline
    assert len(logged(tmp_path / "log")) == len(responses) + 1
