"""The verdict on a log, and what led to it."""

from collections.abc import Callable, Iterator

from cache_harness.reports.blocks import Block, Heading, Item, Items, Paragraph, Tone, Toned
from cache_harness.reports.losses import loss_items, place_text
from cache_harness.reports.verdicts import baseline_text, moved_blocks
from cache_harness.reports.wording import TRANSCRIPT_LIMITS, cold_start_notes, counted, dollars, percent
from cache_harness.suite.gate import GateResult
from cache_harness.suite.thresholds import ThresholdResult

FAILURES_SHOWN = 20

_TONES: dict[str, Tone] = {"pass": "good", "fail": "bad", "unchecked": "warning"}
_TRIM = "Run `inspect` with --call {call} to see what fills it, and trim the largest section."
_STOP_MISSES = "Run `stats` on the same logs, and mend the dearest cause of misses first."
# What each threshold measures, how its figure is written, and what to do when it fails.
_THRESHOLDS: dict[str, tuple[str, Callable[[float], str], str]] = {
    "min_hit_rate": ("the hit rate", percent, _STOP_MISSES),
    "max_input_tokens": ("the largest call", "{:,} tokens".format, _TRIM),
    "max_first_turn_tokens": ("the largest first turn", "{:,} tokens".format, _TRIM),
    "max_cost": ("the cost", dollars, "Run `stats` on the same logs to see the cost by section and by cause."),
}


def gate_blocks(result: GateResult) -> Iterator[Block]:
    """For the terminal: the verdict comes last, where the eye lands when the command ends."""
    yield from detail_blocks(result, FAILURES_SHOWN)
    yield Paragraph(Toned(verdict_text(result), _TONES[result.verdict]))


def detail_blocks(result: GateResult, failures_shown: int) -> Iterator[Block]:
    if (baseline := result.baseline).status != "off":
        yield from moved_blocks("Against the baseline", baseline.moved) if baseline.moved else [Heading("Baseline")]
        yield Paragraph(Toned(baseline_text(baseline), "warning" if baseline.status == "unusable" else "plain"))
    if result.thresholds:
        yield Heading("Thresholds")
        yield Items(list(map(threshold_item, result.thresholds)))
    if result.failures:
        yield Heading("Misses to fix (losses are estimates)")
        yield loss_items(result.failures, failures_shown)
        hint = f"To see the change, run `inspect` on the same logs with --call {result.failures[0].first.call}."
        yield Paragraph(Toned(f"{hint} If it is meant, use --allow.", "quiet"))
    if remarks := [*input_problems(result), *_remarks(result)]:
        yield Heading("Notes")
        yield Items(remarks)


def threshold_item(threshold: ThresholdResult) -> Item:
    figure, show, fix = _THRESHOLDS[threshold.name]
    option, tone = "--" + threshold.name.replace("_", "-"), _TONES[threshold.status]
    if threshold.value is None:
        return Item(Toned(f"{option} could not be checked", tone), (threshold.problem,))
    value, limit = show(threshold.value), show(threshold.limit)
    if threshold.status == "pass":
        return Item(Toned(f"{option} holds: {figure} is {value}, against {limit}", tone))
    if value == limit:  # rounding hid the difference
        value, limit = f"{threshold.value:.8g}", f"{threshold.limit:.8g}"
    place = threshold.place
    where = [f"{place_text(place)}, call {place.call}"] if place else []
    details = (*where, f"Fix: {fix.format(call=place and place.call)}")
    return Item(Toned(f"{option} fails: {figure} is {value}, against {limit}", tone), details)


def input_problems(result: GateResult) -> Iterator[Item]:
    if result.first_unreadable:
        text = f"{counted(result.unreadable_lines, 'line')} could not be read"
        yield Item(Toned(text, "warning"), tuple(result.first_unreadable.split("\n")))
    for log in result.unchecked_logs:
        fix = "Fix: Log the whole body of each successful request."
        yield Item(Toned(f"{log} has no request that could be checked", "warning"), (fix,))


def verdict_text(result: GateResult) -> str:
    findings = sum(loss.calls for loss in result.failures)
    parts = [f"{counted(findings, 'finding') if findings else 'nothing'} to fix"]
    if not findings and result.verdict == "fail":
        parts = ["no miss to fix"]
    parts[0] += f" in {counted(result.checked_calls, 'call')}"
    statuses = [threshold.status for threshold in result.thresholds]
    tallies = (
        (statuses.count("fail"), "threshold", "failed"),
        (statuses.count("unchecked"), "threshold", "not checked"),
        (result.worse_figures, "figure", "worse"),
        (len(result.baseline.moved) - result.worse_figures, "figure", "better"),
        (int(result.baseline.status == "unusable"), "baseline", "not compared"),
        (result.transcript_calls, "call", "known by usage alone"),
        (result.allowed_findings, "finding", "allowed"),
        (result.skipped_calls, "call", "skipped (failed or not rebuilt)"),
        (result.unreadable_lines, "line", "unreadable"),
    )
    parts += [f"{counted(number, noun)} {outcome}" for number, noun, outcome in tallies if number]
    return f"{result.verdict.upper()}: {', '.join(parts)}"


def _remarks(result: GateResult) -> Iterator[Item]:
    if result.baseline.status == "off" and result.baseline.message:
        yield Item(Toned(result.baseline.message, "warning"))
    for allowance in result.unused_allowances:
        yield Item(Toned(f"The allowance {allowance} was not used", "warning"))
    for note in cold_start_notes(result.cold_starts, result.checked_calls):
        yield Item(Toned(note, "warning"))
    if result.transcript_calls:
        yield Item(TRANSCRIPT_LIMITS)
    if result.unavoidable_findings:
        causes = ", ".join(f"{cause} ({count:,})" for cause, count in result.unavoidable_findings.items())
        yield Item(f"Misses that fail no check: {causes}")
