"""Refusals that a caller can act on.

Checkout branches on `code`, so a code never changes once it is released. Messages are for people.
"""


class StockroomError(Exception):
    """A request that was understood and refused. Nothing was written."""

    code = "refused"


class InvalidInputError(StockroomError):
    """A value is malformed or out of range."""

    code = "invalid_input"


class UnknownSkuError(StockroomError):
    """The SKU is well formed, but the catalog does not list it."""

    code = "unknown_sku"

    def __init__(self, sku: str) -> None:
        super().__init__(f"{sku} is not in the catalog")
        self.sku = sku


class OutOfStockError(StockroomError):
    """All warehouses together cannot cover a line. Checkout offers `available` units instead."""

    code = "out_of_stock"

    def __init__(self, sku: str, wanted: int, available: int) -> None:
        super().__init__(f"{sku}: wanted {wanted}, but only {available} available")
        self.sku = sku
        self.wanted = wanted
        self.available = available


class ConflictError(StockroomError):
    """An identifier was used before, for different contents. Retrying will not help."""

    code = "conflict"


class NoActiveHoldError(StockroomError):
    """The order was never reserved, or its hold has ended."""

    code = "no_active_hold"

    def __init__(self, order_id: str) -> None:
        super().__init__(f"order {order_id} has no active hold")
        self.order_id = order_id
