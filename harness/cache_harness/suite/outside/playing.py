"""Plays a scenario's commands against the simulated provider."""

import functools
from collections.abc import Callable, Sequence
from itertools import takewhile
from pathlib import Path
from typing import Any

import msgspec

from cache_harness.core.errors import UserError
from cache_harness.core.home import load_key
from cache_harness.core.messages import each_text
from cache_harness.core.redaction import Redactor
from cache_harness.logs.writing import logged
from cache_harness.probe.script import Reply, Use
from cache_harness.probe.server import serving, simulating
from cache_harness.providers.parser import Parser
from cache_harness.suite.checks.expected import excuse
from cache_harness.suite.loading import ScenarioFile
from cache_harness.suite.outside.scratch import Scratch, scratch_copy
from cache_harness.suite.outside.stage import Stage
from cache_harness.suite.outside.steadying import steadier, with_content_changed
from cache_harness.suite.results import CheckResult, Failure, run_name
from cache_harness.suite.running import Performance, trace_of
from cache_harness.suite.scenario import Step, seconds_of
from cache_harness.suite.trace import Sent

LAYOUT = "agent"


def perform_outside(file: ScenarioFile, workspace: Path | None, parser: Parser, calls: Path | None) -> Performance:
    scenario = file.scenario
    assert scenario.agent is not None
    traces, steady_runs, failures = [], [], []
    for variant, steps in scenario.scripts().items():
        stage = Stage()
        with serving(simulating(stage.simulator)) as url, scratch_copy(workspace, file.folder, url) as scratch:
            failures += _play(file, steps, stage, scratch)
        if stage.main:
            traces.append(trace_of(stage.main, LAYOUT, variant, parser))
            places = {name: scratch.names[name] for name in ("here", "url", "python")} | {"scratch": str(scratch.root)}
            steady = _changed(stage.main, functools.partial(each_text, change=steadier(places)))
            steady_runs.append(trace_of(steady, LAYOUT, variant, parser).result)
        if calls and not scenario.totals_only:
            _write_logs(stage, calls, f"{scenario.name}.{scenario.agent.file_name}.{run_name(LAYOUT, variant)}")
    traces, expected = excuse(traces, scenario.expected_breaks)
    summary = (
        f"{sum(len(trace.events) for trace in traces)} requests from {scenario.agent.name} {scenario.agent.version}"
    )
    return Performance(
        provider=scenario.agent.file_name,
        model=traces[0].prompts[0].model if traces else None,
        judged=traces,
        own_checks=(CheckResult("script", "fail" if failures else "pass", summary.strip(), tuple(failures)), *expected),
        baseline_runs=steady_runs,
    )


def _play(file: ScenarioFile, steps: Sequence[Step], stage: Stage, scratch: Scratch) -> list[Failure]:
    """Stops at the first command that fails, since what follows would only fail because of it."""
    for index, step in enumerate(steps):
        try:
            if step.run:
                replies = [_reply(each, scratch) for each in takewhile(lambda s: s.is_reply, steps[index + 1 :])]
                if failures := _command(file, step.run, replies, stage, scratch):
                    return failures
            elif step.write:
                scratch.write(step.write, step.text or "")
                stage.label("file edit") if stage.main else None
            elif step.mode:
                scratch.names["mode"] = step.mode
                stage.label(f"{step.mode} mode")
            elif step.wait is not None:
                stage.wait(seconds_of(step.wait), bool(step.expires))
        except UserError as error:
            raise file.locate(error, step) from None
    return []


def _command(
    file: ScenarioFile, command: str | list[str], replies: list[Reply], stage: Stage, scratch: Scratch
) -> list[Failure]:
    agent = file.scenario.agent
    assert agent is not None
    stage.script.begin(replies)
    problem = scratch.run(command, {name: str(value) for name, value in agent.env.items()}, seconds_of(agent.timeout))
    failures = list(stage.script_failures()) if replies else []
    if problem:
        detail = Redactor(load_key()).redact(problem)
        failures.insert(0, Failure(cause="agent_failed", detail=detail, turn=stage.turn, fix="Mend the command."))
    stage.turn += bool(replies)
    return failures


def _reply(step: Step, scratch: Scratch) -> Reply:
    if step.call:
        return (Use(step.call, scratch.filled(step.arguments or {})),) * (step.times or 1)
    return str(step.say)


def _changed(sent: Sequence[Sent], change: Callable[[Any], Any]) -> list[Sent]:
    once = functools.cache(lambda data: change(msgspec.json.decode(data)))  # a history repeats on every call
    return [Sent(with_content_changed(s.call, lambda value: once(msgspec.json.encode(value))), s.moment) for s in sent]


def _write_logs(stage: Stage, folder: Path, name: str) -> None:
    """The agent may have read a secret from the workspace, so stored text is redacted."""
    for sent, ending in ((stage.main, "jsonl"), (stage.side, "side.jsonl")):
        if sent:
            redacted = _changed(sent, Redactor(load_key()).redact_json)
            list(logged((each.call for each in redacted), folder / f"{name}.{ending}"))
