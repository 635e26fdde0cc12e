"""Connections, schema migrations and write transactions."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

BUSY_TIMEOUT_SECONDS = 5

# One statement an entry. A database's user_version is the number of entries applied to it.
MIGRATIONS = (
    """CREATE TABLE products (
        sku TEXT PRIMARY KEY,
        name TEXT NOT NULL,
        reorder_point INTEGER NOT NULL CHECK (reorder_point >= 0),
        case_size INTEGER NOT NULL CHECK (case_size > 0)
    )""",
    """CREATE TABLE movements (
        id INTEGER PRIMARY KEY,
        sku TEXT NOT NULL REFERENCES products,
        warehouse TEXT NOT NULL,
        delta INTEGER NOT NULL CHECK (delta != 0),
        reason TEXT NOT NULL CHECK (reason IN ('receipt', 'shipment', 'count')),
        reference TEXT NOT NULL,
        recorded_at INTEGER NOT NULL
    )""",
    """CREATE TABLE reservations (
        order_id TEXT NOT NULL,
        sku TEXT NOT NULL REFERENCES products,
        warehouse TEXT NOT NULL,
        quantity INTEGER NOT NULL CHECK (quantity > 0),
        state TEXT NOT NULL CHECK (state IN ('held', 'shipped', 'released', 'expired')),
        expires_at INTEGER NOT NULL,
        PRIMARY KEY (order_id, sku, warehouse)
    )""",
    "CREATE INDEX movements_by_stock ON movements (sku, warehouse, delta)",
    "CREATE INDEX open_holds ON reservations (sku, warehouse, expires_at) WHERE state = 'held'",
)


def connect(path: str) -> sqlite3.Connection:
    """Open a database and bring its schema up to date."""
    conn = sqlite3.connect(path, timeout=BUSY_TIMEOUT_SECONDS, isolation_level=None)
    conn.execute("PRAGMA journal_mode = WAL")
    conn.execute("PRAGMA foreign_keys = ON")
    migrate(conn)
    return conn


@contextmanager
def transaction(conn: sqlite3.Connection) -> Iterator[None]:
    """Take the write lock before the first read, so that what was checked is still true at commit."""
    conn.execute("BEGIN IMMEDIATE")
    with conn:
        yield


def migrate(conn: sqlite3.Connection) -> None:
    with transaction(conn):
        (applied,) = conn.execute("PRAGMA user_version").fetchone()
        for version, statement in enumerate(MIGRATIONS[applied:], start=applied + 1):
            conn.execute(statement)
            conn.execute(f"PRAGMA user_version = {version}")  # pragmas take no parameters
