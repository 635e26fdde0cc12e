"""The command line. Exit 0 on success, 1 on a refusal and 2 on bad usage."""

import argparse
import sqlite3
import sys
import time
from contextlib import closing

from . import catalog, db, ledger, reports, reservations
from .errors import StockroomError


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="stockroom", description="Track stock and reserve it for orders.")
    parser.add_argument("--db", required=True, help="SQLite file; created if missing")
    commands = parser.add_subparsers(dest="command", required=True)

    add = commands.add_parser("add", help="add a product to the catalog")
    add.add_argument("sku")
    add.add_argument("name")
    add.add_argument("--reorder-point", type=int, default=0)
    add.add_argument("--case-size", type=int, default=1)

    for name, summary in (("receive", "book a delivery"), ("count", "book a physical count")):
        movement = commands.add_parser(name, help=summary)
        movement.add_argument("sku")
        movement.add_argument("warehouse")
        movement.add_argument("units", type=int)
        movement.add_argument("reference", help="purchase order or count sheet")

    reserve = commands.add_parser("reserve", help="hold stock for a one-line order")
    reserve.add_argument("order_id")
    reserve.add_argument("sku")
    reserve.add_argument("units", type=int)

    commands.add_parser("ship", help="ship a held order").add_argument("order_id")
    commands.add_parser("release", help="cancel a hold").add_argument("order_id")
    commands.add_parser("expire", help="mark lapsed holds")
    commands.add_parser("reorder", help="print the reorder report as CSV")
    return parser


def run(conn: sqlite3.Connection, args: argparse.Namespace, now: int) -> None:
    match args.command:
        case "add":
            catalog.add_product(conn, catalog.Product(args.sku, args.name, args.reorder_point, args.case_size))
        case "receive":
            ledger.receive(conn, args.sku, args.warehouse, args.units, args.reference, now)
        case "count":
            print(f"{ledger.count(conn, args.sku, args.warehouse, args.units, args.reference, now):+}")
        case "reserve":
            for pick in reservations.reserve(conn, args.order_id, {args.sku: args.units}, now):
                print(pick.sku, pick.warehouse, pick.quantity)
        case "ship":
            reservations.ship(conn, args.order_id, now)
        case "release":
            reservations.release(conn, args.order_id)
        case "expire":
            print(reservations.expire(conn, now))
        case "reorder":
            reports.write_csv(reports.reorder_report(conn, now), sys.stdout)


def main(argv: list[str] | None = None) -> int:
    args = build_parser().parse_args(argv)
    try:
        with closing(db.connect(args.db)) as conn:
            run(conn, args, int(time.time()))
    except StockroomError as error:
        print(f"{error.code}: {error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
