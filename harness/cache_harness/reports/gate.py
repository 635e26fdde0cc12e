"""The verdict on a log, for the terminal."""

from collections.abc import Iterator

from cache_harness.reports.blocks import Block, Heading, Item, Items, Paragraph, Tone, Toned
from cache_harness.reports.losses import loss_items
from cache_harness.reports.wording import counted
from cache_harness.suite.gate import GateResult

FAILURES_SHOWN = 20

_TONES: dict[str, Tone] = {"pass": "good", "fail": "bad", "unchecked": "warning"}


def gate_blocks(result: GateResult) -> Iterator[Block]:
    if result.failures:
        yield Heading("Misses to fix (losses are estimates)")
        yield loss_items(result.failures, FAILURES_SHOWN)
        hint = f"To see the change, run `inspect` on the same logs with --call {result.failures[0].first.call}."
        yield Paragraph(Toned(f"{hint} If it is meant, use --allow.", "quiet"))
    if remarks := list(_remarks(result)):
        yield Heading("Notes")
        yield Items(remarks)
    yield Paragraph(Toned(_verdict_line(result), _TONES[result.verdict]))


def _remarks(result: GateResult) -> Iterator[Item]:
    for log in result.unchecked_logs:
        fix = "Fix: Log the whole body of each successful request."
        yield Item(Toned(f"{log} has no request that could be checked", "warning"), (fix,))
    for allowance in result.unused_allowances:
        yield Item(Toned(f"The allowance {allowance} was not used", "warning"))
    if result.unavoidable_findings:
        causes = ", ".join(f"{cause} ({count:,})" for cause, count in result.unavoidable_findings.items())
        yield Item(f"Misses that fail no check: {causes}")


def _verdict_line(result: GateResult) -> str:
    findings = sum(loss.calls for loss in result.failures)
    parts = [f"{counted(findings, 'finding') if findings else 'nothing'} to fix"]
    parts[0] += f" in {counted(result.checked_calls, 'call')}"
    tallies = (
        (result.allowed_findings, "finding", "allowed"),
        (result.skipped_calls, "call", "skipped (failed or not rebuilt)"),
        (result.unreadable_lines, "line", "unreadable"),
    )
    parts += [f"{counted(number, noun)} {outcome}" for number, noun, outcome in tallies if number]
    return f"{result.verdict.upper()}: {', '.join(parts)}"
