"""Finds and reads scenario files."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from cache_harness.core.documents import Document, read_yaml
from cache_harness.core.errors import UserError
from cache_harness.suite.scenario import Scenario, Step
from cache_harness.suite.validation import checked_scenario, placed_steps

DEFAULT_SCENARIOS = ("h0", "h1", "h2", "h3")


@dataclass(frozen=True)
class ScenarioFile:
    scenario: Scenario
    document: Document

    @property
    def folder(self) -> Path:
        return self.document.file.parent

    @property
    def is_built_in(self) -> bool:
        return self.folder.resolve() == built_in("scenarios")

    def locate(self, error: UserError, step: Step) -> UserError:
        """Give an error that arose while `step` was played the line of that step."""
        if error.file:
            return error
        scripts = {("steps",): self.scenario.steps} | {("variants", k): v for k, v in self.scenario.variants.items()}
        placed = (each for at, steps in scripts.items() for each in placed_steps(steps, self.document, at))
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
    scenario = checked_scenario(document)
    # `Path`'s own methods raise on an unknown user, or a name that is too long.
    workspace = scenario.workspace and str(file.parent / os.path.expanduser(scenario.workspace.replace("\\", "/")))  # noqa: PTH111
    if workspace and not os.path.isdir(workspace):  # noqa: PTH112
        fix = "Name a folder, relative to this file."
        raise document.error(f"the workspace {scenario.workspace!r} is not a folder", fix, ["workspace"])
    name = scenario.name or re.sub(r"[^\w-]", "-", file.stem.removesuffix(".cache"))
    return ScenarioFile(msgspec.structs.replace(scenario, name=name, workspace=workspace), document)
