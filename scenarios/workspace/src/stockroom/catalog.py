"""The products that can be stocked."""

import re
import sqlite3
from dataclasses import dataclass

from .errors import ConflictError, InvalidInputError, UnknownSkuError

SKU_PATTERN = re.compile(r"[A-Z]{3}-[0-9]{4}")


@dataclass(frozen=True)
class Product:
    sku: str
    name: str
    reorder_point: int = 0
    case_size: int = 1


def parse_sku(text: str) -> str:
    """Return the canonical SKU. Scanners add a carriage return, and people type lower case."""
    sku = text.strip().upper()
    if not SKU_PATTERN.fullmatch(sku):
        raise InvalidInputError(f"{text!r} is not a SKU such as MUG-0001")
    return sku


def add_product(conn: sqlite3.Connection, product: Product) -> None:
    sku = parse_sku(product.sku)
    if product.reorder_point < 0 or product.case_size < 1:
        raise InvalidInputError(f"{sku} needs a reorder point of 0 or more and a case size of 1 or more")
    inserted = conn.execute(
        "INSERT INTO products (sku, name, reorder_point, case_size) VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING",
        (sku, product.name, product.reorder_point, product.case_size),
    )
    if not inserted.rowcount:
        raise ConflictError(f"{sku} is already in the catalog")


def get_product(conn: sqlite3.Connection, sku: str) -> Product:
    sku = parse_sku(sku)
    row = conn.execute("SELECT name, reorder_point, case_size FROM products WHERE sku = ?", (sku,)).fetchone()
    if row is None:
        raise UnknownSkuError(sku)
    return Product(sku, *row)


def list_products(conn: sqlite3.Connection) -> list[Product]:
    rows = conn.execute("SELECT sku, name, reorder_point, case_size FROM products ORDER BY sku")
    return [Product(*row) for row in rows]
