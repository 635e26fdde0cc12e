"""`cache-harness stats`."""

from pathlib import Path

import click

from cache_harness.cli.log_input import LogReader, logs_or_probe_argument, reads_logs
from cache_harness.cli.output import json_option, print_blocks, print_json


@click.command()
@logs_or_probe_argument
@json_option
@reads_logs
def stats(reader: LogReader, logs: tuple[Path, ...], as_json: bool) -> None:
    """Total the logs, and rank the causes of misses by cost.

    With no LOG, it reads the probe's latest run.
    """
    from cache_harness.analysis.totals import summarise
    from cache_harness.reports.stats import stats_blocks

    summary = summarise(reader.replay(logs))
    if as_json:
        print_json(summary)
    else:
        print_blocks(stats_blocks(summary))
