"""Finds and reads scenario files, and refuses any that could pass without checking anything."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from cache_harness.core.documents import Document, Key, read_yaml
from cache_harness.core.errors import UserError
from cache_harness.core.sections import SECTIONS
from cache_harness.suite.scenario import MAX_STEPS, Duration, Scenario, Step, seconds_of

DEFAULT_SCENARIOS = ("h0", "h1", "h2", "h3")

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
    "repeat": ("steps",),
}
_FIX = "See docs/scenarios.md, or scenarios/schema.json, for the keys and values of a scenario."


@dataclass(frozen=True)
class ScenarioFile:
    scenario: Scenario
    document: Document

    @property
    def is_built_in(self) -> bool:
        return self.document.file.resolve().parent == built_in("scenarios")

    def locate(self, error: UserError, step: Step) -> UserError:
        """Give an error that arose while `step` was played the line of that step."""
        if error.file:
            return error
        scripts = {("steps",): self.scenario.steps} | {("variants", k): v for k, v in self.scenario.variants.items()}
        placed = (each for at, steps in scripts.items() for each in _placed(steps, self.document, at))
        return self.document.error(error.cause, error.fix, next((at for each, at in placed if each == step), ()))


def built_in(folder: str) -> Path:
    """`scenarios` or `baselines`: inside an installed package, or at the top of a checkout."""
    package = Path(__file__).resolve().parents[1]
    return package / "builtin" / folder if (package / "builtin").is_dir() else package.parents[1] / folder


def find_scenarios(names: Sequence[str]) -> list[ScenarioFile]:
    """Each name is a file, a folder of files, or a built-in scenario's name or its start."""
    files = [file for name in names for file in _files(name)]
    loaded = [load_scenario(file) for file in {file.resolve(): file for file in files}.values()]
    seen: set[str] = set()
    for each in loaded:
        if each.scenario.name in seen:
            raise each.document.error(f"two scenarios are named {each.scenario.name!r}", "Rename one.", ["name"])
        seen.add(each.scenario.name)
    return loaded


def _files(name: str) -> list[Path]:
    path, ours = Path(name), sorted(built_in("scenarios").glob("*.yaml"))
    if path.is_file():
        return [path]
    if path.is_dir() and (inside := sorted([*path.glob("*.yaml"), *path.glob("*.yml")])):
        return inside
    if matches := [file for file in ours if f"{file.stem}-".startswith(f"{name.lower()}-")]:
        return matches
    fix = f"Name a YAML file, or one of: {', '.join(file.stem for file in ours)}."
    raise UserError(f"there is no scenario {name!r}", fix=fix)


def load_scenario(file: Path) -> ScenarioFile:
    document = read_yaml(file)
    if document.data is None:
        raise document.error("the scenario is empty", "Copy one from scenarios/ and edit it.")
    scenario = document.convert(Scenario, _FIX)
    _check_scripts(scenario, document)
    _check_checks(scenario, document)
    workspace = scenario.workspace and str(file.parent / Path(scenario.workspace).expanduser())
    if workspace and not Path(workspace).is_dir():
        fix = "Name a folder, relative to this file."
        raise document.error(f"the workspace {scenario.workspace!r} is not a folder", fix, ["workspace"])
    name = scenario.name or re.sub(r"[^\w-]", "-", file.stem)
    return ScenarioFile(msgspec.structs.replace(scenario, name=name, workspace=workspace), document)


Placed = list[tuple[Step, tuple[Key, ...]]]


def _check_scripts(scenario: Scenario, document: Document) -> None:
    if scenario.grid and scenario.variants:
        raise document.error("`grid` and `variants` cannot be combined", "Remove one.", ["grid"])
    for index, pause in enumerate(scenario.grid.pauses if scenario.grid else []):
        _check_duration(pause, document, ("grid", "pauses", index))
    shared = _placed(scenario.steps, document, ("steps",))
    if scenario.grid and len(shared) * max(scenario.grid.turns) > MAX_STEPS:
        raise document.error(f"the grid has over {MAX_STEPS:,} steps", "Use fewer turns.", ["grid", "turns"])
    for name, steps in (scenario.variants or {"": []}).items():
        _check_order([*shared, *_placed(steps, document, ("variants", name))], document)


def _placed(steps: Sequence[Step], document: Document, at: tuple[Key, ...]) -> Placed:
    """Check each step by itself, and write repeats out, with the place of each step in the file."""
    placed: Placed = []
    for index, step in enumerate(steps):
        here = (*at, index)
        _check_keys(step, document, here)
        if step.wait is not None:
            _check_duration(step.wait, document, (*here, "wait"))
        inner = _placed(step.steps or [], document, (*here, "steps")) if step.repeat else [(step, here)]
        if len(placed) + len(inner) * (step.repeat or 1) > MAX_STEPS:
            raise document.error(f"the scenario has over {MAX_STEPS:,} steps", "Repeat less.", here)
        placed += inner * (step.repeat or 1)
    return placed


def _check_keys(step: Step, document: Document, at: tuple[Key, ...]) -> None:
    given = {key: value for key, value in msgspec.structs.asdict(step).items() if value is not None}
    actions = [key for key in given if key in _ACTIONS]
    if len(actions) != 1:
        cause = f"a step has one action, and this has {' and '.join(actions) or 'none'}"
        raise document.error(cause, f"Start each step with `- ` and one of: {', '.join(_ACTIONS)}.", at)
    action = actions[0]
    if stray := [key for key in given if key != action and key not in _ACTIONS[action]]:
        raise document.error(f"`{stray[0]}` does not go with `{action}`", "Remove it.", (*at, stray[0]))
    texts = given[action] if isinstance(given[action], list) else [given[action]]
    if any(isinstance(text, str) and not text.strip() for text in texts) or (step.repeat and not step.steps):
        raise document.error(f"`{action}` is empty", "Give it text or steps, or remove it.", at)


def _check_order(steps: Placed, document: Document) -> None:
    """The model answers the user or a tool result; what nothing follows is never sent."""
    awaited, unused = False, None
    for step, at in steps:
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


def _check_checks(scenario: Scenario, document: Document) -> None:
    checks, others = scenario.checks, scenario.layouts[1:]
    if not checks.enabled():
        raise document.error("the scenario has no checks", "Add `checks: {prefix_stable: true}`.", ["checks"])
    if len(set(scenario.layouts)) < len(scenario.layouts):
        raise document.error("a layout is listed twice", "List each once.", ["layouts"])
    for section in checks.first_turn_tokens or {}:
        if section not in (*SECTIONS, "total"):
            fix = f"Use one of: {', '.join(SECTIONS)}, total."
            raise document.error(f"unknown section {section!r}", fix, ["checks", "first_turn_tokens", section])
    rivals: dict[str, Sequence[str]] = {"cheaper_than": checks.cheaper_than or [], "first_turn_saving": ["eager"]}
    for name in checks.enabled():
        if missing := [layout for layout in rivals.get(name, []) if layout not in others]:
            fix = f"List `{missing[0]}` in `layouts`, after the layout to judge."
            raise document.error(f"`{name}` needs a run of {missing[0]} to compare with", fix, ["checks", name])
