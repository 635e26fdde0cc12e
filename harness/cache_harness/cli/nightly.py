"""`cache-harness nightly`."""

from pathlib import Path
from typing import Any

import click

from cache_harness.cli.output import print_blocks

_FILE = click.Path(dir_okay=False, path_type=Path)
_FOLDER = click.Path(file_okay=False, path_type=Path)


@click.command(context_settings={"show_default": True})
@click.argument("scenarios", nargs=-1, metavar="[SCENARIO]...")
@click.option("--provider", metavar="NAME|all", default="all", help="Whose requests and cache to use.")
@click.option("--baselines", type=_FOLDER, metavar="DIR", help="Where baselines live.  [default: baselines]")
@click.option("--no-baselines", is_flag=True, help="Compare tokens with the history alone.")
@click.option("--no-scenarios", is_flag=True, help="Play no scenario.")
@click.option("--faults/--no-faults", default=None, help="Check that every fault is caught.  [default: if no SCENARIO]")
@click.option("--benchmarks", type=_FILE, help="Judge the timings in this JSON from pytest-benchmark.")
@click.option("--agents", type=_FILE, help="Record the outside agents' results in this JSON.")
@click.option(
    "--max-slowdown",
    type=click.FloatRange(1, min_open=True),
    metavar="TIMES",
    default=1.5,
    help="How many times its usual time a benchmark may take.",
)
@click.option(
    "--accept", multiple=True, metavar="FIGURE", help="This change in tokens or time is meant. * is any text."
)
@click.option("--history", type=_FILE, default="results/history.jsonl", help="The history to append to.")
@click.option("--out", type=_FOLDER, metavar="DIR", default="results/nightly", help="Where the report and chart go.")
@click.pass_context
def nightly(ctx: click.Context, /, scenarios: tuple[str, ...], faults: bool | None, out: Path, **options: Any) -> None:
    """Measure, compare with earlier runs, and say where a regression began.

    A SCENARIO is a built-in one's name, a YAML file or a folder. With none, all built-in scenarios and faults run.
    """
    from cache_harness.reports.nightly import nightly_blocks, write_nightly_report
    from cache_harness.reports.progress import progress_line
    from cache_harness.suite.bench import BenchOptions
    from cache_harness.suite.loading import built_in
    from cache_harness.suite.nightly.job import NightlyOptions, run_nightly

    bench = BenchOptions(
        () if options.pop("no_scenarios") else scenarios or (str(built_in("scenarios")),),
        provider=options.pop("provider"),
        baselines=options.pop("baselines"),
        use_baselines=not options.pop("no_baselines"),
    )
    job = NightlyOptions(bench=bench, faults=not scenarios if faults is None else faults, **options)
    with progress_line() as progress:
        runs = run_nightly(job, progress)
        progress("Drawing the chart")
        report = write_nightly_report(runs, out)
    print_blocks(nightly_blocks(runs, report))
    ctx.exit(runs[-1].exit_code)
