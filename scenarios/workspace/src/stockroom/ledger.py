"""The append-only record of stock movements, and the levels derived from it."""

import sqlite3
from dataclasses import asdict, dataclass
from typing import Literal

from .catalog import get_product
from .db import transaction
from .errors import InvalidInputError


@dataclass(frozen=True)
class Movement:
    sku: str
    warehouse: str
    delta: int
    reason: Literal["receipt", "shipment", "count"]
    reference: str


@dataclass(frozen=True)
class StockLevel:
    warehouse: str
    on_hand: int
    held: int

    @property
    def available(self) -> int:
        # A count can find fewer units than are already held.
        return max(self.on_hand - self.held, 0)


def record(conn: sqlite3.Connection, movement: Movement, now: int) -> None:
    """Append a movement, within the caller's transaction if there is one."""
    conn.execute(
        "INSERT INTO movements (sku, warehouse, delta, reason, reference, recorded_at)"
        " VALUES (:sku, :warehouse, :delta, :reason, :reference, :now)",
        {**asdict(movement), "now": now},
    )


def levels(conn: sqlite3.Connection, sku: str, now: int) -> list[StockLevel]:
    """Return a level for each warehouse that has ever stocked the product, in order of name."""
    rows = conn.execute(
        """SELECT m.warehouse, SUM(m.delta), (
               SELECT COALESCE(SUM(r.quantity), 0) FROM reservations AS r
               WHERE r.sku = m.sku AND r.warehouse = m.warehouse AND r.state = 'held' AND r.expires_at > ?
           )
           FROM movements AS m WHERE m.sku = ? GROUP BY m.warehouse ORDER BY m.warehouse""",
        (now, get_product(conn, sku).sku),
    )
    return [StockLevel(*row) for row in rows]


def receive(conn: sqlite3.Connection, sku: str, warehouse: str, units: int, reference: str, now: int) -> None:
    """Book a delivery against its purchase order."""
    if units < 1:
        raise InvalidInputError(f"{sku}: a delivery needs at least one unit, not {units}")
    record(conn, Movement(get_product(conn, sku).sku, warehouse, units, "receipt", reference), now)


def count(conn: sqlite3.Connection, sku: str, warehouse: str, units: int, reference: str, now: int) -> int:
    """Make the ledger agree with a physical count, and return the correction."""
    if units < 0:
        raise InvalidInputError(f"{sku}: a count cannot be negative")
    with transaction(conn):
        booked = sum(level.on_hand for level in levels(conn, sku, now) if level.warehouse == warehouse)
        delta = units - booked
        if delta:
            record(conn, Movement(get_product(conn, sku).sku, warehouse, delta, "count", reference), now)
    return delta
