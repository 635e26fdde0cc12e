"""`cache-harness run`."""

import os
from typing import TYPE_CHECKING

import click

from cache_harness.cli.output import print_problem, print_problems
from cache_harness.cli.probe_options import ProbeOptions, starts_probe
from cache_harness.core.errors import UserError

if TYPE_CHECKING:
    from cache_harness.logs.probe_log import ProbeLog


@click.command(context_settings={"allow_interspersed_args": False})
@click.argument("command", nargs=-1, required=True, metavar="-- COMMAND...")
@click.option("--cache-report", is_flag=True, help="At the end, print cached against uncached input.")
@starts_probe
def run(probe: ProbeOptions, command: tuple[str, ...], cache_report: bool) -> None:
    """Run an agent with its requests going through the probe.

    Exits with the command's failing status, or 2 if no request arrived.
    """
    from cache_harness.probe.child import run_child
    from cache_harness.probe.environment import ROUTES, child_environment

    with probe.start() as (url, recorder):
        environment = child_environment(url, os.environ, dummy_keys=probe.mode == "simulate")
        status = run_child(command, {**environment, **recorder.log.variables})
    if cache_report and recorder.calls_recorded:
        _print_report(recorder.log)
    if not status and not recorder.calls_seen:
        variables = ", ".join(route.variables[0] for route in ROUTES)
        fix = f"Have the agent take its base URL from one of {variables}. A URL in its code or settings overrides them."
        raise UserError("no request to a model reached the probe", fix=fix)
    click.get_current_context().exit(status)


def _print_report(log: "ProbeLog") -> None:
    from cache_harness.logs import ReadOptions, replay_logs
    from cache_harness.reports.cache_report import cache_report_blocks
    from cache_harness.reports.terminal import render_terminal

    try:
        replay = replay_logs([log.file], ReadOptions(run=log.run))
    except UserError as error:  # the command's own status matters more
        print_problem("Warning", error)
        return
    click.echo(render_terminal(cache_report_blocks(replay)), err=True, nl=False)
    print_problems("Warning", list(dict.fromkeys(replay.warnings)))
