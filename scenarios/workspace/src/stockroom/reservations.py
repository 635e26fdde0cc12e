"""Hold stock for an order, then ship it or give it back."""

import sqlite3
from collections import Counter
from collections.abc import Mapping

from . import ledger
from .allocation import Pick, allocate
from .catalog import parse_sku
from .db import transaction
from .errors import ConflictError, InvalidInputError, NoActiveHoldError

HOLD_SECONDS = 15 * 60


def reserve(conn: sqlite3.Connection, order_id: str, lines: Mapping[str, int], now: int) -> list[Pick]:
    """Hold every line or none. A retry returns the first picks and does not extend the hold."""
    wanted = {parse_sku(sku): quantity for sku, quantity in lines.items()}
    if not wanted or len(wanted) != len(lines):
        raise InvalidInputError(f"order {order_id} needs at least one line, and each SKU only once")
    with transaction(conn):
        if conn.execute("SELECT 1 FROM reservations WHERE order_id = ?", (order_id,)).fetchone():
            return _repeat(conn, order_id, wanted, now)
        picks = []
        for sku, quantity in wanted.items():
            picks += allocate(sku, quantity, ledger.levels(conn, sku, now))
        conn.executemany(
            "INSERT INTO reservations (order_id, sku, warehouse, quantity, state, expires_at)"
            " VALUES (?, ?, ?, ?, 'held', ?)",
            [(order_id, pick.sku, pick.warehouse, pick.quantity, now + HOLD_SECONDS) for pick in picks],
        )
    return sorted(picks)


def ship(conn: sqlite3.Connection, order_id: str, now: int) -> None:
    """Turn an active hold into outbound movements."""
    with transaction(conn):
        for pick in _active_picks(conn, order_id, now):
            movement = ledger.Movement(pick.sku, pick.warehouse, -pick.quantity, "shipment", order_id)
            ledger.record(conn, movement, now)
        conn.execute("UPDATE reservations SET state = 'shipped' WHERE order_id = ?", (order_id,))


def release(conn: sqlite3.Connection, order_id: str) -> None:
    """Give back whatever the order still holds. Releasing twice is harmless."""
    conn.execute("UPDATE reservations SET state = 'released' WHERE order_id = ? AND state = 'held'", (order_id,))


def expire(conn: sqlite3.Connection, now: int) -> int:
    """Mark lapsed holds and return how many rows changed. Availability does not wait for this."""
    return conn.execute(
        "UPDATE reservations SET state = 'expired' WHERE state = 'held' AND expires_at <= ?", (now,)
    ).rowcount


def _active_picks(conn: sqlite3.Connection, order_id: str, now: int) -> list[Pick]:
    rows = conn.execute(
        "SELECT sku, warehouse, quantity FROM reservations"
        " WHERE order_id = ? AND state = 'held' AND expires_at > ? ORDER BY sku, warehouse",
        (order_id, now),
    ).fetchall()
    if not rows:
        raise NoActiveHoldError(order_id)
    return [Pick(*row) for row in rows]


def _repeat(conn: sqlite3.Connection, order_id: str, wanted: Mapping[str, int], now: int) -> list[Pick]:
    picks = _active_picks(conn, order_id, now)
    held: Counter[str] = Counter()
    for pick in picks:
        held[pick.sku] += pick.quantity
    if held != wanted:
        raise ConflictError(f"order {order_id} is already reserved with different lines")
    return picks
