"""`cache-harness inspect`."""

from pathlib import Path

import click

from cache_harness.cli.log_input import LogReader, logs_or_probe_argument, reads_logs
from cache_harness.cli.output import print_blocks


@click.command()
@logs_or_probe_argument
@click.option("--call", type=int, required=True, metavar="N", help="The call's index, from 0, as in its event.")
@reads_logs
def inspect(reader: LogReader, logs: tuple[Path, ...], call: int) -> None:
    """Show one call in detail, with the text that changed.

    With no LOG, it reads the probe's latest run.
    """
    from cache_harness.analysis.inspection import inspect_call
    from cache_harness.reports.inspection import inspection_blocks

    print_blocks(inspection_blocks(inspect_call(reader.replay(logs, keep_text=True), call)))
