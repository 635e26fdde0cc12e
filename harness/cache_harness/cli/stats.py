"""`cache-harness stats`."""

from pathlib import Path

import click

from cache_harness.cli.log_input import LogReader, logs_or_probe_argument, reads_logs
from cache_harness.cli.output import json_option, print_blocks, print_json
from cache_harness.core.errors import UserError


@click.command()
@logs_or_probe_argument
@click.option(
    "--html",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE",
    help="Also write the thread inspector, a page that works offline.",
)
@json_option
@reads_logs
def stats(reader: LogReader, logs: tuple[Path, ...], html: Path | None, as_json: bool) -> None:
    """Total the logs, and rank the causes of misses by cost.

    With no LOG, it reads the probe's latest run.
    """
    from cache_harness.analysis.totals import summarise
    from cache_harness.reports.stats import stats_blocks

    replay = reader.replay(logs)
    summary = summarise(replay)
    if html:
        from cache_harness.reports.inspector import log_page, write_inspector

        if html.resolve() in {Path(file).resolve() for file in {record.file for record in replay.records}}:
            raise UserError("the page would replace this log", file=html, fix="Give --html a file of its own.")
        write_inspector(log_page(replay, summary), html)
    if as_json:
        print_json(summary)
    else:
        print_blocks(stats_blocks(summary))
