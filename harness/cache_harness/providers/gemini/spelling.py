"""Gemini takes each field's name in camelCase or in snake_case."""

import functools
import re
from collections.abc import Container
from typing import Any

from cache_harness.core.messages import Json


def spelled(name: str, within: Container[str]) -> str:
    """The camelCase `name` as `within` spells it."""
    return name if name in within else snake_case(name)


def get(value: Json, name: str) -> Any:
    return value.get(spelled(name, value))


def camel_keys(value: Json) -> Json:
    """One level of `value` in one spelling, less its nulls. Schemas and arguments beneath keep their own keys."""
    return {re.sub(r"_([a-z])", lambda found: found[1].upper(), k): v for k, v in value.items() if v is not None}


@functools.cache
def snake_case(name: str) -> str:
    return re.sub(r"[A-Z]", lambda found: f"_{found[0].lower()}", name)
