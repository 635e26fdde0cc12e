"""Refuses a scenario that is wrong, or that could pass without checking anything."""

import shlex
from collections.abc import Collection, Iterable, Sequence
from itertools import pairwise

import msgspec

from cache_harness.analysis.causes import FIXES
from cache_harness.compiler import Mode
from cache_harness.core.documents import Document, Key
from cache_harness.core.sections import SECTIONS
from cache_harness.suite.scenario import MAX_STEPS, Duration, Scenario, Step, seconds_of

# Each action, and the keys that may stand beside it.
_ACTIONS = {
    "user": (),
    "say": (),
    "call": ("arguments", "result", "times"),
    "load": ("name", "writes", "arguments", "result"),
    "mode": (),
    "wait": ("expires",),
    "restart": (),
    "compact": (),
    "pin": (),
    "sponsored": (),
    "telemetry": (),
    "run": (),
    "write": ("text",),
    "repeat": ("steps",),
}
# An outside agent has its own context and runs its own tools, so the other keys and checks mean nothing to it.
_OUTSIDE_ONLY = {"run", "write", "text", "expected_breaks"}
_SIMULATED_ONLY = {
    *("user", "load", "restart", "compact", "pin", "sponsored", "telemetry", "result", "layouts", "grid", "budget"),
    *("context_present", "plan_read_only", "nothing_private", "workspaces_isolated"),
}
_FIX = "See docs/scenarios.md, or scenarios/schema.json, for the keys and values of a scenario."

Placed = list[tuple[Step, tuple[Key, ...]]]


def checked_scenario(document: Document) -> Scenario:
    if document.data is None:
        raise document.error("the scenario is empty", "Copy one from scenarios/ and edit it.")
    scenario = document.convert(Scenario, _FIX)
    _check_agent(scenario, document)
    _check_scripts(scenario, document)
    _check_checks(scenario, document)
    _check_sections(scenario.budget.sections, SECTIONS, document, ("budget", "sections"))
    return scenario


def _check_agent(scenario: Scenario, document: Document) -> None:
    _refuse_other_agents_keys(document.data, document, ())
    _refuse_other_agents_keys(scenario.checks.enabled(), document, ("checks",))
    if scenario.agent:
        _check_duration(scenario.agent.timeout, document, ("agent", "timeout"))
    for index, expected in enumerate(scenario.expected_breaks):
        if expected.cause not in FIXES:
            fix = f"Use one of: {', '.join(FIXES)}."
            raise document.error(f"unknown cause {expected.cause!r}", fix, ["expected_breaks", index, "cause"])


def _refuse_other_agents_keys(keys: Iterable[str], document: Document, at: tuple[Key, ...]) -> None:
    is_outside = bool(document.data.get("agent"))
    for key in keys:
        if key in (_SIMULATED_ONLY if is_outside else _OUTSIDE_ONLY):
            cause = f"`{key}` {'does not apply to an outside agent' if is_outside else 'needs an `agent`'}"
            raise document.error(cause, _FIX, (*at, key))


def _check_scripts(scenario: Scenario, document: Document) -> None:
    if scenario.grid and scenario.variants:
        raise document.error("`grid` and `variants` cannot be combined", "Remove one.", ["grid"])
    for index, pause in enumerate(scenario.grid.pauses if scenario.grid else []):
        _check_duration(pause, document, ("grid", "pauses", index))
    shared = placed_steps(scenario.steps, document, ("steps",))
    if scenario.grid and len(shared) * max(scenario.grid.turns) > MAX_STEPS:
        raise document.error(f"the grid has over {MAX_STEPS:,} steps", "Use fewer turns.", ["grid", "turns"])
    for name, steps in (scenario.variants or {"": []}).items():
        (_check_commands if scenario.agent else _check_order)(
            [*shared, *placed_steps(steps, document, ("variants", name))], document
        )


def placed_steps(steps: Sequence[Step], document: Document, at: tuple[Key, ...]) -> Placed:
    """Check each step by itself, and write repeats out, with the place of each step in the file."""
    placed: Placed = []
    for index, step in enumerate(steps):
        here = (*at, index)
        _check_keys(step, document, here)
        if step.wait is not None:
            _check_duration(step.wait, document, (*here, "wait"))
        inner = placed_steps(step.steps or [], document, (*here, "steps")) if step.repeat else [(step, here)]
        if len(placed) + len(inner) * (step.repeat or 1) > MAX_STEPS:
            raise document.error(f"the scenario has over {MAX_STEPS:,} steps", "Repeat less.", here)
        placed += inner * (step.repeat or 1)
    return placed


def _check_keys(step: Step, document: Document, at: tuple[Key, ...]) -> None:
    given = {key: value for key, value in msgspec.structs.asdict(step).items() if value is not None}
    _refuse_other_agents_keys(given, document, at)
    actions = [key for key in given if key in _ACTIONS]
    if len(actions) != 1:
        cause = f"a step has one action, and this has {' and '.join(actions) or 'none'}"
        raise document.error(cause, f"Start each step with `- ` and one of: {', '.join(_ACTIONS)}.", at)
    action = actions[0]
    if stray := [key for key in given if key != action and key not in _ACTIONS[action]]:
        raise document.error(f"`{stray[0]}` does not go with `{action}`", "Remove it.", (*at, stray[0]))
    texts = given[action] if isinstance(given[action], list) else [given[action]]
    texts = _words_of(step.run, document, at)[:1] if step.run else texts
    if any(isinstance(text, str) and not text.strip() for text in texts) or (step.repeat and not step.steps):
        raise document.error(f"`{action}` is empty", "Give it text or steps, or remove it.", at)


def _words_of(command: str | list[str], document: Document, at: tuple[Key, ...]) -> list[str]:
    try:
        return (shlex.split(command) if isinstance(command, str) else command) or [""]
    except ValueError as error:
        raise document.error(f"cannot split the command: {error}", "Give it as a list of words.", at) from None


def _check_commands(steps: Placed, document: Document) -> None:
    """Replies stand straight after the command that asks for them."""
    for (earlier, _), (step, at) in pairwise([(Step(), ()), *steps]):
        if step.is_reply and not (earlier.run or earlier.is_reply):
            raise document.error("the model has nothing to answer here", "Put a `run` step just before it.", at)
    if not any(step.is_reply for step, _ in steps):
        raise document.error("the scenario scripts no reply", "Add `run` and `say` steps.", ["steps"])


def _check_order(steps: Placed, document: Document) -> None:
    """The model answers the user or a tool result; what nothing follows is never sent."""
    awaited, unused = False, None
    for step, at in steps:
        if step.mode and step.mode not in list(Mode):
            raise document.error(f"unknown mode {step.mode!r}", f"Use one of: {', '.join(Mode)}.", at)
        if step.is_reply and not awaited:
            raise document.error("the model has nothing to answer here", "Put a `user` step before it.", at)
        awaited = step.say is None and (awaited or step.user is not None)
        unused = None if step.say is not None else at
    if not steps:
        raise document.error("the scenario has no steps, so it makes no calls", "Add `user` and `say` steps.")
    if unused:
        raise document.error("this step is unused: no request follows it", "End with a `say` step.", unused)


def _check_duration(duration: Duration, document: Document, at: tuple[Key, ...]) -> None:
    try:
        seconds_of(duration)
    except ValueError as error:
        raise document.error(str(error), "Write it like 90s, 4m or 1h 30m.", at) from None


def _check_sections(names: Iterable[str], known: Collection[str], document: Document, at: tuple[Key, ...]) -> None:
    for name in names:
        if name not in known:
            raise document.error(f"unknown section {name!r}", f"Use one of: {', '.join(known)}.", (*at, name))


def _check_checks(scenario: Scenario, document: Document) -> None:
    checks, others = scenario.checks, scenario.layouts[1:]
    for name, value in document.data.get("checks", {}).items():
        if value is None:
            raise document.error(f"`{name}` has no value, so it checks nothing", "Give it one.", ["checks", name])
    if not checks.enabled():
        raise document.error("the scenario has no checks", "Add `checks: {prefix_stable: true}`.", ["checks"])
    if len(set(scenario.layouts)) < len(scenario.layouts):
        raise document.error("a layout is listed twice", "List each once.", ["layouts"])
    _check_sections(checks.first_turn_tokens or {}, (*SECTIONS, "total"), document, ("checks", "first_turn_tokens"))
    rivals: dict[str, Sequence[str]] = {"cheaper_than": checks.cheaper_than or [], "first_turn_saving": ["eager"]}
    for name in checks.enabled():
        if missing := [layout for layout in rivals.get(name, []) if layout not in others]:
            fix = f"List `{missing[0]}` in `layouts`, after the layout to judge."
            raise document.error(f"`{name}` needs a run of {missing[0]} to compare with", fix, ["checks", name])
