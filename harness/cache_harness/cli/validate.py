"""`cache-harness validate`."""

from pathlib import Path

import click

from cache_harness.cli.log_input import LogReader, logs_argument, reads_logs
from cache_harness.cli.output import json_option, print_blocks, print_json


@click.command()
@logs_argument
@json_option
@reads_logs
def validate(reader: LogReader, logs: tuple[Path, ...], as_json: bool) -> None:
    """Hold the predictions against the usage that was reported."""
    from cache_harness.analysis.validation import validate_replay
    from cache_harness.reports.validation import validation_blocks

    validation = validate_replay(reader.replay(logs))
    if as_json:
        print_json(validation)
    else:
        print_blocks(validation_blocks(validation))
