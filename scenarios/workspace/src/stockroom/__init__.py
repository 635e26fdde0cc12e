"""Inventory and order reservations on SQLite."""
