"""What purchasing should order next."""

import csv
import math
import sqlite3
from collections.abc import Iterable
from dataclasses import astuple, dataclass, fields
from typing import TextIO

from .catalog import Product, list_products
from .ledger import levels

# Ordering only up to the reorder point would put the product back on the report after one sale.
TARGET_MULTIPLE = 2


@dataclass(frozen=True)
class ReorderLine:
    """One row of the report. Purchasing imports by position, so new fields go last."""

    sku: str
    available: int
    reorder_point: int
    order_units: int


def units_to_order(product: Product, available: int) -> int:
    """Return enough whole cases to reach the target, or nothing while stock is above the reorder point."""
    if available > product.reorder_point:
        return 0
    shortfall = product.reorder_point * TARGET_MULTIPLE - available
    return math.ceil(shortfall / product.case_size) * product.case_size


def reorder_report(conn: sqlite3.Connection, now: int) -> list[ReorderLine]:
    """List the products that need ordering, emptiest first."""
    lines = []
    for product in list_products(conn):
        available = sum(level.available for level in levels(conn, product.sku, now))
        if units := units_to_order(product, available):
            lines.append(ReorderLine(product.sku, available, product.reorder_point, units))
    return sorted(lines, key=lambda line: (line.available, line.sku))


def write_csv(lines: Iterable[ReorderLine], out: TextIO) -> None:
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(field.name for field in fields(ReorderLine))
    writer.writerows(astuple(line) for line in lines)
