"""The `cache-harness` command: one module a subcommand.

A subcommand's module imports click at its top and the rest inside its function, so `--help` is quick.
"""

import io
import os
import sys
from typing import Any

import click

from cache_harness.cli.advise import advise
from cache_harness.cli.bench import bench
from cache_harness.cli.check import check
from cache_harness.cli.compare import compare
from cache_harness.cli.compile import compile_
from cache_harness.cli.events import events
from cache_harness.cli.init import init
from cache_harness.cli.inspect import inspect
from cache_harness.cli.nightly import nightly
from cache_harness.cli.output import EXIT_BAD_INPUT, print_problem
from cache_harness.cli.run import run
from cache_harness.cli.serve import serve
from cache_harness.cli.stats import stats
from cache_harness.cli.status import status
from cache_harness.cli.validate import validate
from cache_harness.core.errors import UserError

# Exit 1 means that a check failed, so these take the shell's usual codes and not click's 1.
EXIT_INTERRUPTED = 130
EXIT_BROKEN_PIPE = 141


class _Commands(click.Group):
    """Ends every subcommand without a traceback when the fault is not the program's."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except UserError as error:
            print_problem("Error", error)
            ctx.exit(EXIT_BAD_INPUT)
        except KeyboardInterrupt:
            click.echo("Interrupted.", err=True)
            ctx.exit(EXIT_INTERRUPTED)
        except BrokenPipeError:
            # Python flushes stdout once more as it exits, which would fail again.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            ctx.exit(EXIT_BROKEN_PIPE)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="cache-harness", message="cache-harness %(version)s")
def main() -> None:
    """Benchmark the prompt cache of an LLM agent, with no API key and no network.

    Exit 0: fine. 1: a check failed. 2: could not check.
    """
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name may not fit the terminal's encoding


for _command in (
    advise,
    bench,
    compile_,
    check,
    compare,
    events,
    init,
    inspect,
    nightly,
    run,
    serve,
    stats,
    status,
    validate,
):
    main.add_command(_command)
