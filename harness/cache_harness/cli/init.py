"""`cache-harness init`."""

from pathlib import Path

import click


@click.command()
@click.argument("command", nargs=-1, metavar="[-- COMMAND]")
def init(command: tuple[str, ...]) -> None:
    """Write a starter scenario and a CI job into this repository.

    With a COMMAND, the scenario runs it as your agent.
    """
    from cache_harness.suite.starter import SCENARIO, write_starter

    for file, is_new in write_starter(Path(), command).items():
        click.echo(f"Wrote {file}" if is_new else f"Kept {file}, which was there")
    click.echo(f"Next: cache-harness bench {SCENARIO.parent} --update-baselines, and commit baselines/ too.")
