"""`cache-harness serve`."""

import os
import shlex
import signal
import time
from contextlib import suppress

import click

from cache_harness.cli.probe_options import ProbeOptions, starts_probe


@click.command()
@click.option("--port", type=click.IntRange(0, 65535), default=0, metavar="N", help="By default, a free one.")
@starts_probe
def serve(probe: ProbeOptions, port: int) -> None:
    """Run the probe on its own, and print the variables for an agent's shell."""
    from cache_harness.probe.environment import child_environment

    proxy_settings = {name: os.environ[name] for name in ("NO_PROXY", "no_proxy") if name in os.environ}
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    with suppress(KeyboardInterrupt), probe.start(port) as (url, recorder):
        variables = child_environment(url, proxy_settings, dummy_keys=probe.mode == "simulate")
        variables |= recorder.log.variables
        click.echo("\n".join(f"export {name}={shlex.quote(value)}" for name, value in variables.items()))
        click.echo("Paste these lines into the agent's shell. Ctrl-C stops the probe.", err=True)
        while True:
            time.sleep(1)
