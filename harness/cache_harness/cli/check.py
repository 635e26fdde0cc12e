"""`cache-harness check`."""

from pathlib import Path

import click

from cache_harness.cli.log_input import LogReader, logs_argument, reads_logs
from cache_harness.cli.output import json_option, print_blocks, print_json


@click.command()
@logs_argument
@click.option(
    "--allow",
    multiple=True,
    metavar="CAUSE[:PATH][=COUNT]",
    help="Expect this cause, at or beneath PATH, at most COUNT times. Can be repeated.",
)
@json_option
@reads_logs
def check(reader: LogReader, logs: tuple[Path, ...], allow: tuple[str, ...], as_json: bool) -> int:
    """Fail on any cache miss that the client can fix."""
    from cache_harness.reports.gate import gate_blocks
    from cache_harness.suite.gate import judge, parse_allowance

    allowances = list(map(parse_allowance, allow))
    result = judge(reader.replay(logs), allowances, logs)
    if as_json:
        print_json(result)
    else:
        print_blocks(gate_blocks(result))
    return result.exit_code
