"""`cache-harness events`."""

from pathlib import Path

import click

from cache_harness.cli.log_input import LogReader, logs_argument, reads_logs

_EVENTS_PER_WRITE = 1000


@click.command()
@logs_argument
@reads_logs
def events(reader: LogReader, logs: tuple[Path, ...]) -> None:
    """Print one JSON line for each call in the logs."""
    import msgspec

    replayed, encoder = reader.replay(logs).events, msgspec.json.Encoder()
    for start in range(0, len(replayed), _EVENTS_PER_WRITE):
        click.echo(encoder.encode_lines(replayed[start : start + _EVENTS_PER_WRITE]), nl=False)
