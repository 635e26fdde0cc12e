"""Has the simulated agent play a scenario: every variant, in every layout."""

from dataclasses import replace
from pathlib import Path

from cache_harness.core.errors import UserError
from cache_harness.providers.parser import Parser
from cache_harness.suite import layouts
from cache_harness.suite.checks.privacy import NEIGHBOUR
from cache_harness.suite.job import Job, Progress
from cache_harness.suite.loading import ScenarioFile
from cache_harness.suite.restart import play
from cache_harness.suite.results import run_name
from cache_harness.suite.running import Performance, trace_of
from cache_harness.suite.trace import Trace


def perform_simulated(file: ScenarioFile, usual: Job, parser: Parser, calls: Path | None) -> Performance:
    """`usual` is the job of the first layout, less its steps."""
    scenario = file.scenario
    if not layouts.is_available(usual.layout, usual.model):
        fix = "Judge another layout, or choose another model."
        raise file.document.error(f"{usual.model.name} has no deferred tools of its own", fix, ["layouts"])

    def played(variant: str, job: Job) -> tuple[Trace, Progress]:
        name, progress = f"{scenario.name}.{job.provider}.{run_name(job.layout, variant)}.jsonl", Progress()
        log = calls / name if calls and not scenario.totals_only else None
        try:
            return trace_of(play(job, progress), job.layout, variant, parser, log, scenario.totals_only), progress
        except UserError as error:
            raise file.locate(error, job.steps[max(progress.step - 1, 0)]) from None

    jobs = {variant: replace(usual, steps=steps) for variant, steps in scenario.scripts().items()}
    rival_jobs = [
        (variant, replace(job, layout=layout, fault=None))
        for layout in scenario.layouts[1:]
        if layouts.is_available(layout, usual.model)
        for variant, job in jobs.items()
    ]
    if scenario.checks.workspaces_isolated and usual.model.cache == "paged":
        rival_jobs.append((NEIGHBOUR, replace(next(iter(jobs.values())), tenant=NEIGHBOUR)))
    judged, progresses = zip(*(played(variant, job) for variant, job in jobs.items()), strict=True)
    rivals = [played(variant, job)[0] for variant, job in rival_jobs]
    return Performance(
        provider=usual.provider,
        model=usual.model,
        judged=judged,
        rivals=rivals,
        baseline_runs=[trace.result for trace in (*judged, *rivals)],
        loads=sum(len(progress.loaded) for progress in progresses),
        not_covered=tuple(step for progress in progresses for step in progress.not_covered),
    )
