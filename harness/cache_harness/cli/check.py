"""`cache-harness check`."""

import re
from decimal import Decimal
from pathlib import Path

import click

from cache_harness.cli.ci_output import CiCommand, CiFiles
from cache_harness.cli.log_input import LogReader, logs_argument, reads_logs
from cache_harness.cli.output import json_option, print_blocks, print_json
from cache_harness.core.errors import UserError

DEFAULT_TOLERANCE = 0.05

_NUMBER = r"(\d{1,12}\.?\d*|\.\d+)"


def _share(text: str) -> float:
    found = re.fullmatch(rf"{_NUMBER} ?(%?)", text.strip())
    if not found or (share := Decimal(found[1]) / (100 if found[2] else 1)) > 1:
        raise ValueError(f"{text!r} is not a share from 0 to 1. Write it as 0.9 or 90%.")
    return float(share)


def _tokens(text: str) -> int:
    if not re.fullmatch(r"\d{1,12}|\d{1,3}([,_]\d{3}){1,3}", text.strip()):
        raise ValueError(f"{text!r} is not a number of tokens. Write it as 20000.")
    return int(text.replace(",", ""))


def _dollars(text: str) -> float:
    if not (found := re.fullmatch(rf"\$?{_NUMBER}", text.strip())):
        raise ValueError(f"{text!r} is not an amount of dollars. Write it as 2.50.")
    return float(found[1])


@click.command(cls=CiCommand)
@logs_argument
@click.option(
    "--allow",
    multiple=True,
    metavar="CAUSE[:PATH][=COUNT]",
    help="Expect this cause, at or beneath PATH, at most COUNT times. Can be repeated.",
)
@click.option("--min-hit-rate", type=_share, metavar="SHARE", help="Fail below this hit rate: 0.9 or 90%.")
@click.option("--max-input-tokens", type=_tokens, metavar="N", help="Fail if any one call has more input.")
@click.option("--max-first-turn-tokens", type=_tokens, metavar="N", help="Fail if a conversation opens with more.")
@click.option("--max-cost", type=_dollars, metavar="USD", help="Fail if the logs cost more in all.")
@click.option(
    "--baseline",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE",
    help="Fail if a figure is worse than the one stored here.",
)
@click.option("--update-baseline", is_flag=True, help="Store the figures in that file, if the check passes.")
@click.option(
    "--tolerance",
    type=_share,
    metavar="SHARE",
    help=f"How far a figure may stray from the baseline.  [default: {DEFAULT_TOLERANCE:.0%}]",
)
@json_option
@reads_logs
def check(
    reader: LogReader,
    ci: CiFiles,
    logs: tuple[Path, ...],
    allow: tuple[str, ...],
    baseline: Path | None,
    update_baseline: bool,
    tolerance: float | None,
    as_json: bool,
    **limits: float | None,
) -> int:
    """Fail on any cache miss that the client can fix, and on the thresholds and baseline given."""
    from cache_harness.reports.ci import gate_report
    from cache_harness.reports.gate import gate_blocks
    from cache_harness.suite.gate import GateOptions, judge, parse_allowance

    if not baseline and (update_baseline or tolerance is not None):
        option = "--update-baseline" if update_baseline else "--tolerance"
        raise UserError(f"{option} needs a baseline", fix="Add --baseline FILE.")
    if baseline and (baseline.suffix == ".jsonl" or baseline.resolve() in map(Path.resolve, logs)):
        raise UserError("a log cannot be the baseline", file=baseline, fix="Name a .json file for --baseline.")
    options = GateOptions(
        allowances=list(map(parse_allowance, allow)),
        limits={name: limit for name, limit in limits.items() if limit is not None},
        baseline=baseline,
        update_baseline=update_baseline,
        tolerance=DEFAULT_TOLERANCE if tolerance is None else tolerance,
    )
    result = judge(reader.replay(logs), options, logs)
    ci.publish(gate_report(result))
    if as_json:
        print_json(result)
    elif not ci.takes_stdout:
        print_blocks(gate_blocks(result))
    return result.exit_code
