"""A bench run: each scenario on each provider, judged by its checks and against its baseline."""

import functools
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from msgspec.structs import replace as changed

from cache_harness.compiler import load_workspace
from cache_harness.core.errors import UserError
from cache_harness.core.models import Model
from cache_harness.providers.parser import Parser
from cache_harness.providers.registry import PROVIDERS, Provider, find_provider
from cache_harness.suite import baselines, layouts
from cache_harness.suite.checks import run_checks
from cache_harness.suite.checks.privacy import NEIGHBOUR
from cache_harness.suite.faults import find_fault
from cache_harness.suite.job import Job, Progress
from cache_harness.suite.loading import DEFAULT_SCENARIOS, ScenarioFile, built_in, find_scenarios
from cache_harness.suite.restart import play
from cache_harness.suite.results import BaselineResult, BenchResult, ScenarioResult, run_name
from cache_harness.suite.running import trace_of
from cache_harness.suite.trace import Trace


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


def run_bench(options: BenchOptions, progress: Callable[[str], None] = lambda _: None) -> BenchResult:
    _refuse_conflicts(options)
    files = find_scenarios(options.scenarios or DEFAULT_SCENARIOS)
    providers = _providers(options)
    bench = _Bench(options)
    results = []
    for provider in providers:
        for file in files:
            progress(f"{file.scenario.name} on {provider.name}")
            results.append(bench.run(file, provider))

    problems = [result.baseline.message for result in results if result.baseline.status == "unusable"]
    wants_loads = any(step.startswith("load") for result in results for step in result.not_covered)
    if wants_loads and not any(result.loads for result in results):
        problems.append(
            "The workspace has no skill, memory or MCP tool that a step could load, so no load was checked. "
            "Add skills/NAME/SKILL.md, memory/NAME.md or mcp/SERVER.json."
        )
    failed = not all(result.passed for result in results)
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
    def __init__(self, options: BenchOptions) -> None:
        self._options = options
        self._parser = Parser(keep_text=True)
        self._load_workspace = functools.cache(load_workspace)
        self._measured: dict[tuple[str, str], tuple[Path, baselines.Baseline]] = {}

    def run(self, file: ScenarioFile, provider: Provider) -> ScenarioResult:
        options, scenario, model = self._options, file.scenario, provider.model(self._options.model)
        workspace = self._load_workspace(options.workspace or scenario.workspace or built_in("scenarios") / "workspace")
        if not layouts.is_available(scenario.layouts[0], model):
            fix = "Judge another layout, or choose another model."
            raise file.document.error(f"{model.name} has no deferred tools of its own", fix, ["layouts"])
        thresholds_apply = not (options.workspace and file.is_built_in)
        budget = scenario.budget if thresholds_apply else changed(scenario.budget, total=None, sections={})
        first, *others = (layout for layout in scenario.layouts if layouts.is_available(layout, model))
        jobs = {
            variant: Job(steps, workspace, first, provider.name, model, budget, options.fault)
            for variant, steps in scenario.scripts().items()
        }
        judged, played = zip(*(self._play(file, variant, job) for variant, job in jobs.items()), strict=True)
        rival_jobs = [
            (name, replace(job, layout=layout, fault=None)) for layout in others for name, job in jobs.items()
        ]
        if scenario.checks.workspaces_isolated and model.cache == "paged":
            rival_jobs.append((NEIGHBOUR, replace(next(iter(jobs.values())), tenant=NEIGHBOUR)))
        rivals = [self._play(file, variant, job)[0] for variant, job in rival_jobs]
        runs = tuple(trace.result for trace in (*judged, *rivals))
        return ScenarioResult(
            name=scenario.name,
            description=scenario.description,
            provider=provider.name,
            model=model.name,
            runs=runs,
            checks=run_checks(scenario.checks, judged, rivals, thresholds_apply),
            baseline=self._compare(file, provider, model, baselines.make_baseline(scenario, model, runs)),
            budgets=(scenario.checks.first_turn_tokens or {}) if thresholds_apply else {},
            loads=sum(len(each.loaded) for each in played),
            not_covered=tuple(step for each in played for step in each.not_covered),
        )

    def store(self, result: ScenarioResult) -> ScenarioResult:
        file, baseline = self._measured[result.name, result.provider]
        baselines.write_baseline(file, baseline)
        first_turn = baselines.first_turn_tokens(baseline)
        stored = BaselineResult(status="updated", message=f"Stored {file}.", first_turn_tokens=first_turn)
        return changed(result, baseline=stored)

    def _play(self, file: ScenarioFile, variant: str, job: Job) -> tuple[Trace, Progress]:
        scenario, out, progress = file.scenario, self._options.out, Progress()
        name = f"{scenario.name}.{job.provider}.{run_name(job.layout, variant)}.jsonl"
        log = out / "calls" / name if out and not scenario.totals_only else None
        try:
            return trace_of(play(job, progress), job.layout, variant, self._parser, log, scenario.totals_only), progress
        except UserError as error:
            raise file.locate(error, job.steps[max(progress.step - 1, 0)]) from None

    def _compare(self, file: ScenarioFile, provider: Provider, model: Model, now: baselines.Baseline) -> BaselineResult:
        options = self._options
        other_model = [] if model.name == provider.default_model else [re.sub(r"[^\w-]", "-", model.name)]
        name = ".".join([file.scenario.name, provider.name, *other_model, "json"])
        stored = (options.baselines or Path("baselines")) / name
        self._measured[file.scenario.name, provider.name] = stored, now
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
    fault = find_fault(options.fault) if options.fault else None
    if options.provider == "all":
        return list(PROVIDERS.values())
    if options.provider:
        return [find_provider(options.provider)]
    providers = list(PROVIDERS.values())
    if options.model:  # a model goes to the first provider of its make
        make = providers[0].model(options.model).family.partition("-")[0]
        providers.sort(key=lambda provider: not provider.model().family.startswith(make))
    return [next(provider for provider in providers if fault is None or fault.harms(provider.model()))]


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
        if options.fault and not find_fault(options.fault).harms(model):
            notes.append(f"The fault {options.fault} is not applicable on {provider.name}: it does no harm there.")
    return notes
