"""`cache-harness compare`."""

from pathlib import Path

import click

from cache_harness.cli.log_input import LogReader, reads_logs
from cache_harness.cli.output import json_option, print_blocks, print_json


@click.command()
@click.argument("before", type=click.Path(exists=True, path_type=Path))
@click.argument("after", type=click.Path(exists=True, path_type=Path))
@json_option
@reads_logs
def compare(reader: LogReader, before: Path, after: Path, as_json: bool) -> None:
    """Compare bytes, tokens and dollars by section.

    BEFORE and AFTER are two logs, or two folders that `bench --out` wrote.
    """
    from cache_harness.reports.comparison import comparison_blocks
    from cache_harness.suite.comparison import compare_logs

    comparison = compare_logs(before, after, lambda log: reader.replay([log]))
    if as_json:
        print_json(comparison)
    else:
        print_blocks(comparison_blocks(comparison))
