"""Before and after, for the terminal."""

from collections.abc import Iterator

from cache_harness.analysis.spending import Spend, total_spend
from cache_harness.analysis.totals import Stats
from cache_harness.reports.blocks import Block, Cell, Heading, Item, Items, Paragraph, Table, Toned
from cache_harness.reports.losses import section_name, strong
from cache_harness.reports.stats import by_source, figure_notes
from cache_harness.reports.wording import change, counted, dollars, dollars_or_unknown, percent
from cache_harness.suite.comparison import Comparison, LogPair, Side


def comparison_blocks(comparison: Comparison) -> Iterator[Block]:
    unchanged = [pair.name for pair in comparison.pairs if pair.name and _is_unchanged(pair)]
    for pair in comparison.pairs:
        if pair.name not in unchanged:
            yield from _pair_blocks(pair)
    lists = {"Unchanged": unchanged, "Only before": comparison.only_before, "Only after": comparison.only_after}
    for heading, names in lists.items():
        if names:
            yield Heading(heading)
            yield Items(list(map(Item, names)))
    sides = [side for pair in comparison.pairs for side in (pair.before, pair.after)]
    notes = dict.fromkeys(note for side in sides for note in figure_notes(side.whole_log))
    yield Items([Item(Toned(note, "quiet")) for note in notes])


def _is_unchanged(pair: LogPair) -> bool:
    before, after = (
        (side.first_request, side.whole_log.sections, side.whole_log.models) for side in (pair.before, pair.after)
    )
    return before == after


def _pair_blocks(pair: LogPair) -> Iterator[Block]:
    before, after = pair.before, pair.after
    # Dollars that leave out some calls on one side would show a saving that is not there.
    is_priced = not (before.whole_log.unpriced_models or after.whole_log.unpriced_models)
    if pair.name:
        yield Heading(pair.name)
    yield Items([_side_item("Before", before), _side_item("After", after)])
    if before.first_request and after.first_request:
        yield Heading(f"First request (call {before.first_call} before, call {after.first_call} after)")
        yield _sections_table(before.first_request, after.first_request, is_priced)
    else:
        yield Paragraph("There are no first requests to compare: one log holds none that can be rebuilt.")
    yield Heading("Input of the whole log")
    yield _sections_table(before.whole_log.sections, after.whole_log.sections, is_priced)


def _side_item(label: str, side: Side) -> Item:
    return Item(f"{label}: {side.log}", tuple(_total_lines(side.whole_log)))


def _total_lines(stats: Stats) -> Iterator[str]:
    for source, total in by_source(stats).items():
        cost = dollars_or_unknown(total.cost_usd) + ("" if total.cost_usd is None else " in all")
        yield f"{counted(total.calls, 'call')} {source}, {percent(total.hit_rate)} of input from cache, {cost}"


def _sections_table(before: dict[str, Spend], after: dict[str, Spend], is_priced: bool) -> Table:
    rows: list[tuple[Cell, ...]] = [
        (section_name(section), *_cells(before.get(section, Spend()), after.get(section, Spend()), is_priced))
        for section in before | after
    ]
    rows.append(strong("Total", *_cells(total_spend(before.values()), total_spend(after.values()), is_priced)))
    header = (
        "Section",
        "Bytes",
        "after",
        "Tokens",
        "after",
        "change",
        *(("Cost", "after", "change") if is_priced else ()),
    )
    return Table(header, rows, range(1, len(header)))


def _cells(old: Spend, new: Spend, is_priced: bool) -> list[str]:
    cells = list(map(_brief, (old.bytes, new.bytes, old.tokens, new.tokens)))
    cells.append(change(old.tokens, new.tokens))
    if is_priced:
        old_usd, new_usd = old.cost_usd or 0, new.cost_usd or 0  # a section that is absent costs nothing
        is_same = old.tokens == new.tokens and dollars(old_usd) == dollars(new_usd)
        cells += [dollars(old_usd), dollars(new_usd), "0%" if is_same else change(old_usd, new_usd)]
    return cells


def _brief(number: int) -> str:
    """At most six characters, so that nine columns fit a terminal."""
    if number < 100_000:
        return f"{number:,}"
    unit, suffix = (1e3, "k") if number < 1e6 else (1e6, "M") if number < 1e9 else (1e9, "G")
    return f"{number / unit:.4g}{suffix}"
