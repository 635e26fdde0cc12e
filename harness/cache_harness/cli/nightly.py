"""`cache-harness nightly`."""

from pathlib import Path

import click


@click.command()
@click.option("--out", type=click.Path(file_okay=False, path_type=Path), default="results/nightly")
@click.option("--history", type=click.Path(dir_okay=False, path_type=Path), default="results/history.jsonl")
@click.pass_context
def nightly(ctx: click.Context, /, out: Path, history: Path) -> None:
    """Run every scenario, provider and fault, and append the figures to a history."""
    from cache_harness.reports.bench import terminal_blocks, write_results
    from cache_harness.reports.progress import progress_line
    from cache_harness.reports.terminal import render_terminal
    from cache_harness.suite.bench import BenchOptions
    from cache_harness.suite.loading import built_in
    from cache_harness.suite.nightly import run_nightly

    with progress_line() as progress:
        result, run = run_nightly(BenchOptions((str(built_in("scenarios")),), provider="all"), history, progress)
        report = write_results(result, out)
    click.echo(render_terminal(terminal_blocks(result, report)), nl=False, color=True)
    for regression in run.regressions:
        click.echo(f"Regression: {regression}")
    ctx.exit(1 if run.regressions else 0)
