"""Choose the warehouses that fill an order line.

Every extra warehouse is an extra parcel, so the aim is to use as few as possible. Ties go by name,
which keeps the result independent of the order in which the levels arrive.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from .errors import InvalidInputError, OutOfStockError
from .ledger import StockLevel


@dataclass(frozen=True, order=True)
class Pick:
    sku: str
    warehouse: str
    quantity: int


def allocate(sku: str, quantity: int, levels: Sequence[StockLevel]) -> list[Pick]:
    """Fill the line from one warehouse if any can, and otherwise split it."""
    if quantity < 1:
        raise InvalidInputError(f"{sku}: an order line needs at least one unit, not {quantity}")
    available = sum(level.available for level in levels)
    if available < quantity:
        raise OutOfStockError(sku, quantity, available)
    sufficient = [level for level in levels if level.available >= quantity]
    if not sufficient:
        return _split(sku, quantity, levels)
    # The tightest fit leaves the deep stock whole for large orders.
    tightest = min(sufficient, key=lambda level: (level.available, level.warehouse))
    return [Pick(sku, tightest.warehouse, quantity)]


def _split(sku: str, quantity: int, levels: Sequence[StockLevel]) -> list[Pick]:
    picks = []
    remaining = quantity
    for level in sorted(levels, key=lambda level: (-level.available, level.warehouse)):
        taken = min(level.available, remaining)
        if taken:
            picks.append(Pick(sku, level.warehouse, taken))
            remaining -= taken
    return picks
