"""`cache-harness status`."""

import time
from pathlib import Path

import click

from cache_harness.cli.log_input import LogReader, logs_or_probe_argument, reads_logs
from cache_harness.cli.output import json_option, print_blocks, print_json


@click.command()
@logs_or_probe_argument
@click.option(
    "--threads", type=click.IntRange(1), default=10, show_default=True, metavar="N", help="How many threads to show."
)
@json_option
@reads_logs
def status(reader: LogReader, logs: tuple[Path, ...], threads: int, as_json: bool) -> None:
    """Say what is warm in the cache, and for how long.

    With no LOG, it reads the probe's latest run.
    """
    from cache_harness.analysis.warmth import cache_status
    from cache_harness.reports.status import status_blocks

    result = cache_status(reader.replay(logs), time.time(), threads)
    if as_json:
        print_json(result)
    else:
        print_blocks(status_blocks(result))
