"""What every log format offers."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from cache_harness.core.call import Call
from cache_harness.core.errors import UserError
from cache_harness.logs.source import Source


@dataclass(frozen=True, kw_only=True)
class LogFormat:
    name: str
    recognises: Callable[[Source], bool]
    read: Callable[[Source], Iterator[Call | UserError]]  # a record that cannot be read does not stop the rest
    is_splittable: bool = False  # each line stands alone, so workers can share one file
