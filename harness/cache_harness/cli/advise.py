"""`cache-harness advise`."""

from pathlib import Path

import click

from cache_harness.cli.log_input import LogReader, logs_argument, reads_logs
from cache_harness.cli.output import json_option, print_blocks, print_json


@click.command()
@logs_argument
@click.option("--model", "models", multiple=True, metavar="NAME", help="Price the traffic on this model too.")
@json_option
@reads_logs
def advise(reader: LogReader, logs: tuple[Path, ...], models: tuple[str, ...], as_json: bool) -> None:
    """Rank changes to the agent by what each would save."""
    from cache_harness.logs.advising import advice_on
    from cache_harness.reports.advice import advice_blocks

    report = advice_on(reader.replay(logs), models or None, lambda tokenizer: reader.recount(logs, tokenizer))
    if as_json:
        print_json(report)
    else:
        print_blocks(advice_blocks(report))
