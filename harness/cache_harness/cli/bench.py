"""`cache-harness bench`."""

from pathlib import Path
from typing import Any

import click

from cache_harness.cli.ci_output import CiCommand, CiFiles

_FOLDER = click.Path(file_okay=False, path_type=Path)


@click.command(cls=CiCommand)
@click.argument("scenarios", nargs=-1, metavar="[SCENARIO]...")
@click.option("--workspace", type=_FOLDER, metavar="DIR", help="Play the scenarios on your own workspace.")
@click.option("--provider", metavar="NAME|all", help="Whose requests and cache to use.  [default: anthropic]")
@click.option("--model", metavar="NAME", help="Whose cache rules and prices to use.")
@click.option("--fault", metavar="NAME", help="Break the agent on purpose, to see a check fail.")
@click.option(
    "--out",
    type=_FOLDER,
    metavar="DIR",
    default="results",
    show_default=True,
    help="Where the report, summary, charts, inspector and call logs go.",
)
@click.option("--baselines", type=_FOLDER, metavar="DIR", help="Where baselines live.  [default: baselines]")
@click.option("--update-baselines", is_flag=True, help="Store this run's figures as the baselines.")
@click.option("--no-baselines", is_flag=True, help="Run the checks alone, and compare with no baseline.")
@click.pass_context
def bench(ctx: click.Context, /, ci: CiFiles, out: Path, no_baselines: bool, **options: Any) -> None:
    """Run scenarios, check them and compare them with their baselines.

    A SCENARIO is a built-in one's name or a YAML file. With none, H0 to H3 run.
    """
    from cache_harness.reports.bench import terminal_blocks, write_results
    from cache_harness.reports.ci import bench_report
    from cache_harness.reports.inspector import bench_page, write_inspector
    from cache_harness.reports.progress import progress_line
    from cache_harness.reports.terminal import render_terminal
    from cache_harness.suite.bench import BenchOptions, PlayedRun, run_bench

    played: list[PlayedRun] = []
    inspector = out / "inspector.html"
    with progress_line() as progress:
        result = run_bench(BenchOptions(out=out, use_baselines=not no_baselines, **options), progress, played.append)
        progress("Drawing the charts")
        report = write_results(result, out)
        write_inspector(bench_page(played), inspector)
    ci.publish(bench_report(result))
    if not ci.takes_stdout:
        click.echo(render_terminal(terminal_blocks(result, report, inspector)), nl=False, color=True)
    ctx.exit(result.exit_code)
