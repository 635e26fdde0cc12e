"""A log's totals, for the terminal."""

from collections.abc import Iterator

from cache_harness.analysis.totals import ModelTotal, Stats, Total
from cache_harness.reports.blocks import Block, Cell, Heading, Item, Items, Paragraph, Table, Toned
from cache_harness.reports.losses import loss_items, sections_table
from cache_harness.reports.wording import TRANSCRIPT_LIMITS, cold_start_notes, counted, dollars_or_unknown, percent

CAUSES_SHOWN = 8


def stats_blocks(stats: Stats) -> Iterator[Block]:
    yield Paragraph(Toned(headline(stats), "strong"))
    if totals := by_source(stats):
        yield _totals_table(totals)
        yield Heading("By model")
        yield _models_table(stats)
    if totals and stats.transcript_calls < stats.calls:
        yield Heading("Input by section (estimated)")
        yield sections_table(stats.sections)
    if stats.causes:
        yield Heading("Misses, the dearest first (losses are estimates)")
        yield loss_items(stats.causes, CAUSES_SHOWN)
    elif totals:
        yield Paragraph(Toned("No findings.", "good"))
    yield Items([Item(Toned(note, "quiet")) for note in figure_notes(stats)])


def by_source(totals: Stats | ModelTotal) -> dict[str, Total]:
    sources = {"measured": totals.measured, "modelled": totals.modelled}
    return {source: total for source, total in sources.items() if total}


def figure_notes(stats: Stats) -> Iterator[str]:
    if stats.measured:
        scaled = " Sections are scaled to them." if stats.transcript_calls < stats.calls else ""
        yield f"Measured: the provider's own token counts, at list prices.{scaled}"
    if stats.transcript_calls:
        yield TRANSCRIPT_LIMITS
    if stats.simulated_calls:
        yield f"Simulated, and not billed: the probe played the provider in {counted(stats.simulated_calls, 'call')}."
    if stats.modelled:
        yield "Modelled: estimated tokens, replayed through the provider's cache rules, at list prices."
    if stats.modelled and not stats.modelled.usage.output_tokens:
        yield "Modelled costs are of input alone, since the log has no responses."
    if stats.upper_bound_models:
        yield f"Modelled reads are upper bounds where the cache is best effort: {', '.join(stats.upper_bound_models)}."
    if stats.unpriced_models:
        yield f"No price is known, so dollars leave out: {', '.join(stats.unpriced_models)}."
    if stats.part_priced_calls:
        yield f"Dollars leave out {counted(stats.part_priced_calls, 'call')} with a round or a rent that has no price."
    yield from cold_start_notes(stats.cold_starts, stats.calls)
    if stats.unknown_calls:
        yield f"Left out, with no usage and no request to rebuild: {counted(stats.unknown_calls, 'call')}."


def headline(stats: Stats) -> str:
    calls = f"{counted(stats.calls, 'call')} in {counted(stats.threads, 'thread')}"
    failed = f", {stats.failed_calls:,} failed" if stats.failed_calls else ""
    return f"{calls}, {counted(stats.cold_starts, 'cold start')}{failed}"


def _totals_table(totals: dict[str, Total]) -> Table:
    columns = list(map(_figures, totals.values()))
    rows: list[tuple[Cell, ...]] = [(label, *(column[label] for column in columns)) for label in columns[0]]
    return Table(("", *map(str.capitalize, totals)), rows, range(1, 3))


def _figures(total: Total) -> dict[str, Cell]:
    usage = total.usage
    return {
        "Calls": f"{total.calls:,}",
        "Input tokens": f"{usage.input_tokens:,}",
        "  read from cache": f"{usage.cache_read_tokens:,}",
        "  written to cache": f"{usage.cache_write_tokens:,}",
        "  uncached": f"{usage.uncached_tokens:,}",
        "Output tokens": f"{usage.output_tokens:,}",
        "Hit rate": Toned(percent(total.hit_rate), "strong"),
        "  ceiling, with no miss": percent(total.ceiling_hit_rate),
        "Cost": Toned(dollars_or_unknown(total.cost_usd), "strong"),
    }


def _models_table(stats: Stats) -> Table:
    rows: list[tuple[Cell, ...]] = [
        (
            model.model,
            source,
            f"{total.calls:,}",
            f"{total.usage.input_tokens:,}",
            percent(total.hit_rate),
            percent(total.ceiling_hit_rate),
            dollars_or_unknown(total.cost_usd),
        )
        for model in stats.models
        for source, total in by_source(model).items()
    ]
    return Table(("Model", "Figures", "Calls", "Input tokens", "Hit rate", "Ceiling", "Cost"), rows, range(2, 7))
