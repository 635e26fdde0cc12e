"""What to change first, and what it is worth."""

from collections.abc import Iterator

from cache_harness.analysis.advice.ranking import WORTH_SAYING, Advice, AdviceReport
from cache_harness.reports.blocks import Block, Cell, Heading, Item, Items, Paragraph, Table, Toned
from cache_harness.reports.wording import change, counted, dollars, dollars_or_unknown, percent

_PLACES_SHOWN = 6


def advice_blocks(report: AdviceReport) -> Iterator[Block]:
    now = f"{report.fresh_tokens:,} uncached tokens" if report.cost_usd is None else dollars(report.cost_usd)
    yield Paragraph(Toned(f"{counted(report.calls, 'call')} cost {now}", "strong"))
    if not report.changes:
        yield Paragraph(Toned(f"No advice: no change that was tried saves {WORTH_SAYING:.0%}.", "good"))
    rows = [
        _row(report, f"{rank}. {advice.title}", advice.saved_usd, advice.saved_tokens)
        for rank, advice in enumerate(report.changes, start=1)
    ]
    if report.changes:
        rows.append(_row(report, Toned("All together", "strong"), report.combined_usd, report.combined_tokens))
    rows.append(_row(report, Toned("Ceiling: a perfect cache", "quiet"), report.ceiling_usd, report.ceiling_tokens))
    yield Table(("Change", "Saves", "Share"), rows, range(1, 3))
    if report.changes:
        yield Items([_explained(rank, advice) for rank, advice in enumerate(report.changes, start=1)])
    if report.other_causes:
        causes = ", ".join(report.other_causes)
        yield Paragraph(Toned(f"The log also has misses from {causes}. `stats` says where.", "warning"))
    if report.other_models:
        yield Heading("The same traffic, unchanged, on another model")
        yield Table(("Model", "Cost", "Difference"), list(_other_models(report)), range(1, 3))
    yield Items([Item(Toned(note, "quiet")) for note in _notes(report)])


def _row(report: AdviceReport, title: Cell, usd: float | None, tokens: int) -> tuple[Cell, ...]:
    if usd is None or not report.cost_usd:
        return title, f"{tokens:,} tokens", percent(tokens / report.fresh_tokens if report.fresh_tokens else None)
    return title, dollars(usd), percent(usd / report.cost_usd)


def _explained(rank: int, advice: Advice) -> Item:
    details: list[Cell] = []
    if advice.where:
        more = len(advice.where) - _PLACES_SHOWN
        details.append(f"Where: {', '.join(advice.where[:_PLACES_SHOWN])}" + (f" and {more} more" if more > 0 else ""))
    if not advice.alone:
        details.append(Toned("It pays only together with the other changes.", "warning"))
    if not advice.in_combination:
        details.append(Toned("The other changes make this one needless.", "warning"))
    return Item(f"{rank}. {advice.how}", tuple(details))


def _other_models(report: AdviceReport) -> Iterator[tuple[Cell, ...]]:
    for other in report.other_models:
        is_comparable = report.cost_usd and other.cost_usd and not report.unpriced_models
        yield (
            other.model,
            dollars_or_unknown(other.cost_usd),
            change(report.cost_usd or 0, other.cost_usd or 0) if is_comparable else "-",
        )


def _notes(report: AdviceReport) -> Iterator[str]:
    yield "Modelled: estimated tokens at list prices. Each saving is that change alone, so they do not add up."
    if report.upper_bound_models:
        yield f"Savings are upper bounds where the cache is best effort: {', '.join(report.upper_bound_models)}."
    if report.unpriced_models:
        yield f"No price is known, so dollars leave out: {', '.join(report.unpriced_models)}."
    if report.skipped_calls:
        yield f"Left out, as failed or with no request to rebuild: {counted(report.skipped_calls, 'call')}."
