from contextlib import closing

import pytest
from stockroom import catalog, db, ledger
from stockroom.allocation import Pick
from stockroom.errors import ConflictError, NoActiveHoldError, OutOfStockError
from stockroom.reservations import HOLD_SECONDS, expire, release, reserve, ship

MUG, TEA = "MUG-0001", "TEA-0040"


@pytest.fixture
def conn():
    with closing(db.connect(":memory:")) as conn:
        catalog.add_product(conn, catalog.Product(MUG, "Enamel mug"))
        catalog.add_product(conn, catalog.Product(TEA, "Smoked tea"))
        ledger.receive(conn, MUG, "north", 10, "PO-1", now=0)
        ledger.receive(conn, MUG, "south", 4, "PO-2", now=0)
        yield conn


def available(conn, now=0):
    return sum(level.available for level in ledger.levels(conn, MUG, now))


def test_the_tightest_warehouse_fills_a_line(conn):
    assert reserve(conn, "ORD-1", {MUG: 3}, now=0) == [Pick(MUG, "south", 3)]


def test_a_large_line_is_split(conn):
    assert reserve(conn, "ORD-1", {MUG: 12}, now=0) == [Pick(MUG, "north", 10), Pick(MUG, "south", 2)]


def test_one_short_line_refuses_the_whole_order(conn):
    with pytest.raises(OutOfStockError, match=TEA):
        reserve(conn, "ORD-1", {MUG: 2, TEA: 1}, now=0)
    assert available(conn) == 14


def test_a_retry_holds_nothing_more(conn):
    first = reserve(conn, "ORD-1", {MUG: 12}, now=0)
    assert reserve(conn, "ORD-1", {MUG: 12}, now=5) == first
    with pytest.raises(ConflictError):
        reserve(conn, "ORD-1", {MUG: 1}, now=5)
    assert available(conn) == 2


def test_a_hold_expires_without_the_sweep(conn):
    reserve(conn, "ORD-1", {MUG: 3}, now=0)
    assert available(conn, HOLD_SECONDS - 1) == 11
    with pytest.raises(NoActiveHoldError):
        ship(conn, "ORD-1", HOLD_SECONDS)
    assert available(conn, HOLD_SECONDS) == 14
    assert expire(conn, HOLD_SECONDS) == 1


def test_release_returns_held_units_but_not_shipped_ones(conn):
    reserve(conn, "ORD-1", {MUG: 3}, now=0)
    reserve(conn, "ORD-2", {MUG: 5}, now=0)
    ship(conn, "ORD-1", now=1)
    release(conn, "ORD-1")
    release(conn, "ORD-2")
    assert available(conn, now=1) == 11
