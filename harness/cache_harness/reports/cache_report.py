"""The few lines that end a run: cached against uncached input, its cost, and the worst causes."""

from collections.abc import Iterator

from cache_harness.analysis.replay import Replay
from cache_harness.analysis.totals import Total, summarise
from cache_harness.reports.blocks import Block, Item, Items, Paragraph, Toned
from cache_harness.reports.losses import loss_items
from cache_harness.reports.stats import by_source, figure_notes, headline
from cache_harness.reports.wording import dollars_or_unknown, percent

CAUSES_SHOWN = 3


def cache_report_blocks(replay: Replay) -> Iterator[Block]:
    stats = summarise(replay)
    labels = {"modelled": "simulated"} if stats.simulated_calls == stats.calls else {}
    yield Paragraph(Toned(f"Cache report: {headline(stats)}", "strong"))
    totals = by_source(stats)
    for source, total in totals.items():
        yield Items([_total_item(labels.get(source, source), total)])
    if stats.causes:
        yield loss_items(stats.causes, CAUSES_SHOWN, "`cache-harness stats --json`")
    elif totals:
        yield Paragraph(Toned("No findings.", "good"))
    yield Items([Item(Toned(note, "quiet")) for note in figure_notes(stats)])


def _total_item(source: str, total: Total) -> Item:
    usage = total.usage
    split = (
        f"{usage.cache_read_tokens:,} read from cache ({percent(total.hit_rate)}), "
        f"{usage.cache_write_tokens:,} written, {usage.uncached_tokens:,} uncached"
    )
    return Item(f"{usage.input_tokens:,} input tokens, {dollars_or_unknown(total.cost_usd)} ({source})", (split,))
