"""One target for each parser: its seeds, how one is saved, and the command or function that reads it."""

import io
import json
import struct
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec
from ruamel.yaml import YAML

import made_logs
from cache_harness import BenchOptions, UserError, history_frame, run_bench
from cache_harness.analysis.totals import summarise
from cache_harness.core.documents import read_yaml
from cache_harness.logs import replay_logs
from cache_harness.logs.advising import advice_on
from cache_harness.probe.simulate import Simulator
from cache_harness.providers.registry import PROVIDERS
from cache_harness.providers.streams import read_response
from cache_harness.reports.advice import advice_blocks
from cache_harness.reports.gate import gate_blocks
from cache_harness.reports.nightly import nightly_blocks
from cache_harness.reports.stats import stats_blocks
from cache_harness.reports.terminal import render_terminal
from cache_harness.suite import baselines
from cache_harness.suite.gate import GateOptions, judge
from cache_harness.suite.loading import load_scenario
from cache_harness.suite.nightly.history import read_history
from cache_harness.suite.nightly.judging import regression_of
from cache_harness.suite.nightly.readings import Reading
from fuzz import seeds

MAX_STEPS_PLAYED = 60  # a longer scenario takes seconds, and rightly
_WORKSPACE = seeds.ROOT / "scenarios/workspace"
_BASELINE = seeds.ROOT / "baselines/h0-prefix-stability.anthropic.json"


@dataclass(frozen=True)
class Target:
    file: str
    seeds: Callable[[], list]
    encode: Callable[[object], bytes]
    read: Callable[[Path], None]


def as_json(value):
    return json.dumps(value, indent=1).encode()


def as_lines(values):
    return b"".join(json.dumps(value).encode() + b"\n" for value in values)


def as_yaml(value):
    yaml, text = YAML(typ="safe", pure=True), io.BytesIO()
    yaml.default_flow_style, yaml.width, yaml.sort_base_mapping_type_on_output = False, 10**6, False
    yaml.dump(value, text)
    return text.getvalue()


def as_note(note):
    return b"---\n%b---\n%b" % (as_yaml(note.get("front")), str(note.get("body")).encode(errors="replace"))


def read_log(file):
    """All that `events`, `stats`, `check` and `advise` do, on one reading."""
    replay = replay_logs([file])
    summary = summarise(replay)
    verdict = judge(replay, GateOptions(allowances=[], limits={"min_hit_rate": 0.5, "max_cost": 1}), [file])
    msgspec.json.encode([replay.events, summary, verdict])
    blocks = [*stats_blocks(summary), *gate_blocks(verdict)]
    with suppress(UserError):  # a good transcript gets no advice
        advice = advice_on(replay, None, lambda _: None)
        msgspec.json.encode(advice)
        blocks += advice_blocks(advice)
    if file.stat().st_size % 4 == 0:  # drawing takes longer than all the rest
        render_terminal(blocks)


def read_stream(file):
    """Each line is one event, in each of the three framings."""
    events = file.read_bytes().splitlines()
    framings = [
        ("text/event-stream", b"".join(b"data: %b\n\n" % event for event in events)),
        ("application/json", b"[" + b",".join(events)),
        ("application/vnd.amazon.eventstream", b"".join(map(_frame, events))),
        ("application/vnd.amazon.eventstream", file.read_bytes()),
    ]
    for content_type, data in framings:
        msgspec.json.encode(read_response(None, content_type, data))


def _frame(event):
    name, _, payload = event[2:-1].partition(b'": ')
    headers = b"\x0b:event-type\x07" + struct.pack(">H", len(name[:99])) + name[:99]
    return struct.pack(">III", 16 + len(headers) + len(payload), len(headers), 0) + headers + payload + bytes(4)


def play_scenario(file):
    """An outside agent's commands are never run, and no workspace but ours is read."""
    scenario = load_scenario(file).scenario
    if not scenario.agent and sum(map(len, scenario.scripts().values())) <= MAX_STEPS_PLAYED:
        options = BenchOptions((str(file),), _WORKSPACE, _provider_for(file), out=file.parent, use_baselines=False)
        msgspec.json.encode(run_bench(options))


def compile_workspace(levels_up):
    def read(file):
        _command("compile", file.parents[levels_up], "--provider", _provider_for(file), "--prompt", "Hello")

    return read


def _command(*arguments):
    if (result := made_logs.run(*arguments)).stderr.startswith("Error: "):
        raise UserError(result.stderr)


def _provider_for(file):
    return list(PROVIDERS)[file.stat().st_size % len(PROVIDERS)]


def compare_baseline(file):
    msgspec.json.encode(baselines.compare_with_stored(baselines.read_baseline(_BASELINE), file))


def check_against_baseline(file):
    log = made_logs.write(file.with_name("log.jsonl"), seeds.conversations()[0][:2])
    _command("check", log, "--baseline", file)


def judge_history(file):
    if runs := read_history(file):
        for kind in ("tokens", "timing"):
            regression_of(Reading(figure=kind, kind=kind, value=9), runs, 1.5)
        render_terminal(nightly_blocks(runs, file))
        history_frame(file)


def simulate(file):
    """Each line is a URL and a body. The simulator must answer them all, if only with an error."""
    simulator = Simulator(clock=lambda: 0)
    for line in file.read_bytes().splitlines():
        url, _, body = line.partition(b" ")
        simulator.answer("POST", url.decode("latin-1"), {}, body)


def as_requests(calls):
    pairs = (call for call in calls if isinstance(call, list) and len(call) == 2)
    return b"".join(b"%b %b\n" % (str(url).encode(errors="replace"), json.dumps(body).encode()) for url, body in pairs)


def _requests():
    def streamed(line):
        return [line["url"].replace(":generate", ":streamGenerate") + "?alt=sse", line["request"] | {"stream": True}]

    talks = [talk[:2] for talk in seeds.conversations()]
    counted = [[talks[0][0]["url"] + "/count_tokens", talks[0][0]["request"]]]
    return [counted, *([[first["url"], first["request"]], streamed(second)] for first, second in talks)]


def _scenarios():
    files = [*(seeds.ROOT / "scenarios").glob("h*.yaml"), *(seeds.ROOT / "scenarios/agents").glob("*.yaml")]
    found = [read_yaml(file).data | {"workspace": "."} for file in sorted(files)]
    short = {"grid": {"turns": [2], "loads": [1], "pauses": ["6m"]}}
    return [each | short if "grid" in each else each for each in found]


def _history():
    figures = {"tokens": {"tokens": 5}, "timing": {"timing": 1.5}, "scenario": {"h0": 1}, "agent": {"a": 0}}
    run = {"format": 1, "time": "2027-01-04T03:00:00Z", "commit": "abc1", "figures": figures, "versions": {"a": "1"}}
    bad = {"regressions": {"timing": "slow"}, "accepted": ["tokens"], "unchecked": {"speed": "why"}}
    return [[run | {"run": 1}, run | {"run": 2} | bad]]


def _log(file, seeds, encode=as_lines):
    return Target(file, seeds, encode, read_log)


def _tool_lists():
    tools = [json.loads(file.read_text())["tools"][:2] for file in sorted(_WORKSPACE.glob("mcp/*.json"))]
    return [{"tools": tools[0]}, {"result": {"tools": tools[1]}}, tools[2]]


_NOTE = {"front": {"name": "release", "description": "Cut a release.", "tags": ["a"]}, "body": "# Release\n\nTag it."}
_LOG_BASELINE = {
    "format": 1,
    "model": "claude-sonnet-5",
    "token_source": "reported",
    "figures": {"reuse_rate": 1.0, "first_turn.total": 2000},
}

TARGETS = {
    "call-log": _log("log.jsonl", lambda: [*seeds.call_logs(), *seeds.streamed_call_logs()]),
    "streams": Target("events.jsonl", seeds.streams, as_lines, read_stream),
    "har": _log("log.har", seeds.hars, as_json),
    "cassette": _log("log.yaml", seeds.cassettes, as_yaml),
    "litellm": _log("log.jsonl", seeds.litellm_logs),
    "claude-code": _log("log.jsonl", seeds.claude_code_logs),
    "codex": _log("log.jsonl", seeds.codex_logs),
    "probe-log": _log("log.jsonl", lambda: [seeds.json_lines("tests/logs/probe_format_1.jsonl")]),
    "scenario": Target("mine.yaml", _scenarios, as_yaml, play_scenario),
    "skill": Target("skills/a/SKILL.md", lambda: [_NOTE], as_note, compile_workspace(2)),
    "instructions": Target("AGENTS.md", lambda: [_NOTE], as_note, compile_workspace(0)),
    "mcp": Target("mcp/a.json", _tool_lists, as_json, compile_workspace(1)),
    "baseline": Target("baseline.json", lambda: [json.loads(_BASELINE.read_text())], as_json, compare_baseline),
    "log-baseline": Target("baseline.json", lambda: [_LOG_BASELINE], as_json, check_against_baseline),
    "history": Target("history.jsonl", _history, as_lines, judge_history),
    "simulator": Target("requests.txt", _requests, as_requests, simulate),
}
