"""How findings, places and sections are worded in the reports on logs."""

from collections.abc import Sequence

from cache_harness.analysis.losses import Loss, Place
from cache_harness.analysis.spending import UNKNOWN_SECTION, Spend, total_spend
from cache_harness.core.sections import SECTIONS
from cache_harness.core.usage import Finding
from cache_harness.reports.blocks import Cell, Item, Items, Table, Toned
from cache_harness.reports.wording import counted, dollars_or_unknown, percent, shortened

_VOLATILE = {"timestamp": "a timestamp", "id": "an id", "counter": "a counter"}


def place_text(place: Place) -> str:
    return place.file if place.line is None else f"{place.file}:{place.line}"


def finding_title(finding: Finding | Loss) -> str:
    asides = [shortened(finding.name or "", 60), _VOLATILE.get(finding.volatile or "")]
    aside = ", ".join(filter(None, asides))
    return finding.cause + (f" at {finding.path}" if finding.path else "") + (f" ({aside})" if aside else "")


def lost_text(finding: Finding | Loss) -> str:
    if not finding.lost_tokens:
        return "No tokens charged to it"

    return f"Lost {counted(finding.lost_tokens, 'token')} ({dollars_or_unknown(finding.lost_usd)})"


def loss_items(losses: Sequence[Loss], limit: int, full_list: str = "--json") -> Items:
    items = list(map(_loss_item, losses[:limit]))
    if len(losses) > limit:
        items.append(Item(Toned(f"{len(losses) - limit:,} more; {full_list} lists them all", "quiet")))
    return Items(items)


def section_name(section: str) -> str:
    return "Request not logged" if section == UNKNOWN_SECTION else SECTIONS.get(section, section)


def sections_table(sections: dict[str, Spend]) -> Table:
    total = total_spend(sections.values())

    def cells(spend: Spend) -> tuple[str, ...]:
        share = percent(spend.tokens / total.tokens if total.tokens else None)
        return f"{spend.bytes:,}", f"{spend.tokens:,}", share, dollars_or_unknown(spend.cost_usd)

    rows: list[tuple[Cell, ...]] = [(section_name(section), *cells(spend)) for section, spend in sections.items()]
    rows.append(strong("Total", *cells(total)))
    return Table(("Section", "Bytes", "Tokens", "Share", "Cost"), rows, range(1, 5))


def strong(*cells: str) -> tuple[Cell, ...]:
    return tuple(Toned(cell, "strong") for cell in cells)


def _loss_item(loss: Loss) -> Item:
    first, last = loss.first.call, loss.last.call
    calls = f"call {first}" if loss.calls == 1 else f"{loss.calls:,} calls, from call {first} to call {last}"
    title = Toned(finding_title(loss), "bad" if loss.fixable else "warning")
    return Item(title, (place_text(loss.first), f"{lost_text(loss)} in {calls}", f"Fix: {loss.fix}"))
