"""One call in detail, for the terminal."""

from collections import Counter
from collections.abc import Iterator

from cache_harness.analysis.causes import UNAVOIDABLE
from cache_harness.analysis.inspection import Difference, Fate, Inspection, Stretch
from cache_harness.core.prompt import Marker
from cache_harness.core.usage import CacheUsage, Finding
from cache_harness.reports.blocks import Block, Cell, Heading, Item, Items, Paragraph, Table, Tone, Toned
from cache_harness.reports.losses import finding_title, lost_text, place_text, sections_table
from cache_harness.reports.wording import TRANSCRIPT_LIMITS, counted, dollars_or_unknown, shortened

_FATE_TONES: dict[Fate, Tone] = {"read": "good", "part read": "warning", "written": "warning", "uncached": "plain"}


def inspection_blocks(inspection: Inspection) -> Iterator[Block]:
    event = inspection.event
    yield Heading(f"Call {event.index}, thread {event.thread}, {event.model}")
    yield Items(list(map(Item, _facts(inspection))))
    if event.predicted or event.reported:
        yield _usage_table(event, inspection.is_upper_bound)
    if inspection.findings:
        yield Heading("Findings")
        yield Items([_finding_item(*pair) for pair in inspection.findings])
    else:
        yield Paragraph("No findings.")
    if inspection.stretches:
        yield Heading("Blocks, in the cache's order (predicted)")
        rows = list(map(_stretch_row, inspection.stretches))
        yield Table(("Blocks", "Holds", "Tokens", "Cache", ""), rows, range(2, 3))
    if inspection.from_transcript:
        yield Paragraph(Toned(TRANSCRIPT_LIMITS, "quiet"))
    elif inspection.sections:
        yield Heading(f"Input by section (estimated{', scaled to the reported total' if event.reported else ''})")
        yield sections_table(inspection.sections)


def _facts(inspection: Inspection) -> Iterator[str]:
    event, seconds = inspection.event, inspection.seconds_since_parent
    yield place_text(inspection.place)
    if inspection.parent:
        gap = f", {seconds:,.0f} s earlier" if seconds and seconds >= 1 else ""
        yield f"Its parent is call {inspection.parent.call}{gap}"
    elif event.predicted or inspection.from_transcript:
        yield "A cold start: it continues no earlier call"
    if inspection.is_simulated:
        yield "Simulated, and not billed: the probe played the provider"
    if inspection.lacks_text and inspection.findings:
        yield "The log has no text: run the probe with --keep-text to see what changed"
    if not (event.predicted or inspection.from_transcript):
        yield "Its request cannot be rebuilt from the log"
    if event.failed:
        yield "It failed or would be refused, so it left nothing in the cache"
    elif event.predicted or event.reported:
        yield f"Cost: {dollars_or_unknown(event.cost_usd)}, {'measured' if event.reported else 'modelled'}"


def _usage_table(event: CacheUsage, is_upper_bound: bool) -> Table:
    predicted = "Predicted (reads at most)" if is_upper_bound else "Predicted"
    rows: list[tuple[Cell, ...]] = []
    for source, usage in ((predicted, event.predicted), ("Reported", event.reported)):
        if usage:
            cached = (usage.cache_read_tokens, usage.cache_write_tokens, usage.uncached_tokens)
            rows.append((source, *(f"{tokens:,}" for tokens in (usage.input_tokens, *cached, usage.output_tokens))))
    return Table(("Tokens", "Input", "Read", "Written", "Uncached", "Output"), rows, range(1, 6))


def _finding_item(finding: Finding, difference: Difference | None) -> Item:
    details: list[Cell] = []
    if difference:
        details += [f"was: {difference.was or '(nothing)'}", f"now: {difference.now or '(nothing)'}"]
    title = Toned(finding_title(finding), "warning" if finding.cause in UNAVOIDABLE else "bad")
    return Item(title, (*details, lost_text(finding), f"Fix: {finding.fix}"))


def _stretch_row(stretch: Stretch) -> tuple[Cell, ...]:
    first, *rest = stretch.blocks
    where = f"{first.path} +{len(rest):,}" if rest else first.path
    tokens = sum(block.tokens for block in stretch.blocks)
    notes = ", ".join([*(f"cut: {cause}" for cause in stretch.causes), *map(marker_text, stretch.markers)])
    fate = Toned(stretch.fate, _FATE_TONES[stretch.fate])
    return where, _contents(stretch), f"{tokens:,}", fate, Toned(notes, "bad" if stretch.causes else "quiet")


def _contents(stretch: Stretch) -> str:
    """A lone tool's name, or else the biggest section."""
    first = stretch.blocks[0]
    if first.kind == "tool":
        return shortened(first.name, 20) if len(stretch.blocks) == 1 else counted(len(stretch.blocks), "tool")
    tokens = Counter[str]()
    for block in stretch.blocks:
        for span in block.spans:
            tokens[span.section] += span.tokens
    return max(tokens, key=tokens.__getitem__, default="") + (", …" if len(tokens) > 1 else "")


def marker_text(marker: Marker) -> str:
    return f"marker {marker.ttl_seconds / 60:g}m" if marker.ttl_seconds else "marker"
