"""Data goes to stdout, as text or JSON, and problems go to stderr."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import click

from cache_harness.reports.wording import printable

if TYPE_CHECKING:
    from cache_harness.reports.blocks import Block

EXIT_BAD_INPUT = 2
PROBLEMS_SHOWN = 5

json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")


def print_blocks(blocks: Iterable["Block"]) -> None:
    from cache_harness.reports.terminal import render_terminal

    click.echo(render_terminal(blocks), nl=False, color=True)


def print_json(result: object) -> None:
    import msgspec

    click.echo(msgspec.json.format(msgspec.json.encode(result)))


def print_problem(label: str, problem: object) -> None:
    click.echo(f"{label}: " + "\n".join(map(printable, str(problem).split("\n"))), err=True)


def print_problems(label: str, problems: Sequence[object]) -> None:
    for problem in problems[:PROBLEMS_SHOWN]:
        print_problem(label, problem)
    if len(problems) > PROBLEMS_SHOWN:
        print_problem(label, f"and {len(problems) - PROBLEMS_SHOWN:,} more")
