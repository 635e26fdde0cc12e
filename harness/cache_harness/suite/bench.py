"""A bench run: each scenario on each provider, judged by its checks and against its baseline."""

import functools
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace as changed

from cache_harness.compiler import load_workspace
from cache_harness.core.errors import UserError
from cache_harness.providers.parser import Parser
from cache_harness.providers.registry import PROVIDERS, Provider, find_provider
from cache_harness.suite import baselines
from cache_harness.suite.checks import run_checks
from cache_harness.suite.faults import find_fault
from cache_harness.suite.job import Job
from cache_harness.suite.loading import DEFAULT_SCENARIOS, ScenarioFile, built_in, find_scenarios
from cache_harness.suite.results import BaselineResult, BenchResult, ScenarioResult
from cache_harness.suite.running import Performance
from cache_harness.suite.simulated import perform_simulated
from cache_harness.suite.trace import Trace

_PROVIDER_OF_MAKE = {"claude": "anthropic", "nova": "bedrock", "gpt": "openai", "gemini": "gemini"}


@dataclass(frozen=True)
class BenchOptions:
    scenarios: tuple[str, ...] = ()
    workspace: Path | None = None
    provider: str | None = None  # a name, or "all"
    model: str | None = None
    fault: str | None = None
    out: Path | None = None  # call logs go to its folder `calls`
    baselines: Path | None = None
    use_baselines: bool = True
    update_baselines: bool = False


@dataclass(frozen=True)
class PlayedRun:
    """A conversation with its prompts, which are too large for the result."""

    scenario: str
    provider: str
    is_judged: bool
    trace: Trace


def run_bench(
    options: BenchOptions,
    progress: Callable[[str], None] = lambda _: None,
    keep: Callable[[PlayedRun], None] = lambda _: None,
) -> BenchResult:
    """`keep` is given each run, unless its scenario keeps totals only."""
    _refuse_conflicts(options)
    files = find_scenarios(options.scenarios or DEFAULT_SCENARIOS)
    providers = _providers(options)
    bench = _Bench(options, keep)
    results = []
    for provider in providers:
        # An outside agent chooses its own provider, so it runs once.
        for file in (file for file in files if provider is providers[0] or not file.scenario.agent):
            progress(f"{file.scenario.name} on {file.scenario.agent.name if file.scenario.agent else provider.name}")
            results.append(bench.run(file, provider))

    problems = [result.baseline.message for result in results if result.baseline.status == "unusable"]
    wants_loads = any(step.startswith("load") for result in results for step in result.not_covered)
    if wants_loads and not any(result.loads for result in results):
        problems.append(
            "The workspace has no skill, memory or MCP tool that a step could load, so no load was checked. "
            "Add skills/NAME/SKILL.md, memory/NAME.md or mcp/SERVER.json."
        )
    if all(check.status == "n/a" for result in results for check in result.checks):
        problems.append("No check applies to this provider and model, so nothing was checked.")
    failed = not all(result.passed for result in results)
    if options.fault and not failed and any(_is_harmed(options, provider) for provider in providers):
        fault = find_fault(options.fault)
        problems.append(
            f"Nothing caught the fault {fault.name}. It needs the check {fault.check} and steps that it can harm, "
            f"as {fault.scenario} has on the built-in workspace."
        )
    notes = _notes(options, providers)
    if options.update_baselines and (failed or problems):
        notes.append("No baseline was changed: they are stored only from a run that passes.")
    elif options.update_baselines:
        results = list(map(bench.store, results))
    return BenchResult(
        verdict="fail" if failed else "unchecked" if problems else "pass",
        fault=options.fault,
        problems=tuple(problems),
        notes=tuple(notes),
        scenarios=tuple(results),
    )


class _Bench:
    def __init__(self, options: BenchOptions, keep: Callable[[PlayedRun], None]) -> None:
        self._options = options
        self._keep = keep
        self._calls = options.out and options.out / "calls"
        self._parser = Parser(keep_text=True)
        self._load_workspace = functools.cache(load_workspace)
        self._measured: dict[tuple[str, str], tuple[Path, baselines.Baseline]] = {}

    def run(self, file: ScenarioFile, provider: Provider) -> ScenarioResult:
        scenario = file.scenario
        thresholds_apply = not (self._options.workspace and file.is_built_in)
        self._remove_old_logs(scenario.name, scenario.agent.file_name if scenario.agent else provider.name)
        played = self._outside(file) if scenario.agent else self._simulated(file, provider, thresholds_apply)
        for position, trace in enumerate((*played.judged, *played.rivals)):
            if trace.result.events:
                self._keep(PlayedRun(scenario.name, played.provider, position < len(played.judged), trace))
        checks, baseline = played.own_checks, BaselineResult(status="off")
        if played.model:
            checks += run_checks(scenario.checks, played.judged, played.rivals, thresholds_apply)
            is_usual = scenario.agent or played.model.name == provider.default_model
            model_name = [] if is_usual else [re.sub(r"[^\w-]", "-", played.model.name)]
            now = baselines.make_baseline(scenario, played.model, played.baseline_runs)
            baseline = self._compare(file, played.provider, model_name, now)
        return ScenarioResult(
            name=scenario.name,
            description=scenario.description,
            provider=played.provider,
            model=played.model.name if played.model else "no model",
            runs=tuple(trace.result for trace in (*played.judged, *played.rivals)),
            checks=checks,
            baseline=baseline,
            budgets=(scenario.checks.first_turn_tokens or {}) if thresholds_apply else {},
            loads=played.loads,
            not_covered=played.not_covered,
            grid=scenario.grid.points() if scenario.grid else {},
        )

    def store(self, result: ScenarioResult) -> ScenarioResult:
        file, baseline = self._measured[result.name, result.provider]
        baselines.write_baseline(file, baseline)
        first_turn = baselines.first_turn_tokens(baseline)
        stored = BaselineResult(status="updated", message=f"Stored {file}.", first_turn_tokens=first_turn)
        return changed(result, baseline=stored)

    def _remove_old_logs(self, scenario: str, provider: str) -> None:
        """A variant that is gone must not leave a log that looks current."""
        for log in self._calls.glob(f"{scenario}.{provider}.*.jsonl") if self._calls else ():
            with suppress(OSError):  # writing the new log will name the problem
                log.unlink()

    def _simulated(self, file: ScenarioFile, provider: Provider, thresholds_apply: bool) -> Performance:
        options, scenario = self._options, file.scenario
        workspace = self._load_workspace(options.workspace or scenario.workspace or built_in("scenarios") / "workspace")
        budget = scenario.budget if thresholds_apply else changed(scenario.budget, total=None, sections={})
        model, is_borrowed = provider.model(options.model), options.workspace is not None
        job = Job([], workspace, scenario.layouts[0], provider.name, model, budget, options.fault, is_borrowed)
        return perform_simulated(file, job, self._parser, self._calls)

    def _outside(self, file: ScenarioFile) -> Performance:
        from cache_harness.suite.outside.playing import perform_outside  # the server stack is slow to import

        if self._options.fault or self._options.model:
            fix = "Leave the option out, and make the change in the agent."
            raise file.document.error("--fault and --model cannot change an outside agent", fix, ["agent"])
        workspace = self._options.workspace or file.scenario.workspace
        return perform_outside(file, Path(workspace) if workspace else None, self._parser, self._calls)

    def _compare(self, file: ScenarioFile, provider: str, model: list[str], now: baselines.Baseline) -> BaselineResult:
        options = self._options
        name = ".".join([file.scenario.name, provider, *model, "json"])
        stored = (options.baselines or Path("baselines")) / name
        self._measured[file.scenario.name, provider] = stored, now
        if options.update_baselines or not options.use_baselines or (options.workspace and not options.baselines):
            return BaselineResult(status="off")
        packaged = built_in("baselines") / name
        if file.is_built_in and not options.baselines and not stored.exists() and packaged.exists():
            stored = packaged
        compared = baselines.compare_with_stored(now, stored)
        # Under a fault figures are meant to move, so there is no advice to store them.
        return changed(compared, message="") if options.fault and compared.moved else compared


def _refuse_conflicts(options: BenchOptions) -> None:
    if options.model and options.provider == "all":
        raise UserError("--model needs one provider", fix="Name it with --provider.")
    if not options.update_baselines:
        return
    if options.fault or not options.use_baselines:
        other = "--fault" if options.fault else "--no-baselines"
        raise UserError(f"--update-baselines is refused with {other}", fix="Leave one of them out.")
    if options.workspace and not options.baselines:
        raise UserError("a workspace's baselines need a folder of their own", fix="Add --baselines DIR.")


def _providers(options: BenchOptions) -> list[Provider]:
    if options.fault:
        find_fault(options.fault)
    if options.provider == "all":
        return list(PROVIDERS.values())
    if options.provider:
        return [find_provider(options.provider)]
    providers = list(PROVIDERS.values())
    if options.model:  # a model goes to its maker, or to the API that most hosts speak
        make = providers[0].model(options.model).family.partition("-")[0]
        providers.sort(key=lambda provider: provider.name != _PROVIDER_OF_MAKE.get(make, "openai-chat"))
    return [next((provider for provider in providers if _is_harmed(options, provider)), providers[0])]


def _is_harmed(options: BenchOptions, provider: Provider) -> bool:
    return options.fault is not None and find_fault(options.fault).harms(provider.model(options.model))


def _notes(options: BenchOptions, providers: list[Provider]) -> list[str]:
    notes = []
    if options.workspace and not options.baselines:
        notes.append(
            "The built-in budgets and baselines were made for another workspace, so only the invariants were "
            "checked. To store your own baselines, add `--baselines DIR --update-baselines`; to set budgets, "
            "copy a scenario and edit it."
        )
    for provider in providers:
        model = provider.model(options.model)
        if not model.known:
            notes.append(model.unknown_warning)
        if options.fault and not _is_harmed(options, provider):
            notes.append(f"The fault {options.fault} is not applicable on {provider.name}: it does no harm there.")
    return notes
