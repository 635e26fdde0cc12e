"""What it takes to answer on a wire API as its provider would."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import msgspec

from cache_harness.core.call import Body
from cache_harness.core.messages import Json
from cache_harness.core.usage import Usage


@dataclass(frozen=True)
class Offer:
    """The form in which a request offers a tool."""

    schema: Any = None
    kind: str = "function"
    namespace: str = ""


@dataclass(frozen=True)
class Demand:
    """What a request requires of its reply."""

    tools: tuple[str, ...] | None = None  # it must call one of these, or any tool if none is named
    schema: Any = None  # its text must be JSON that fits this
    is_prewarm: bool = False  # it must be empty


class RefusedError(Exception):
    """A request that the provider answers with an error."""

    def __init__(self, message: str, status: int = 400, *, param: str | None = None, code: str | None = None) -> None:
        super().__init__(message)
        self.message, self.status, self.param, self.code = message, status, param, code


Offers = Mapping[str, Offer]


@dataclass(frozen=True, kw_only=True)
class Serving:
    read_offers: Callable[[Body], Offers]
    read_demand: Callable[[Body], Demand]
    # Changes a rendered reply, in place, to the form that the request asked for.
    fit_reply: Callable[[Json, Offers, Demand], None] = lambda response, offers, demand: None
    render_usage: Callable[[Usage], Json]  # the fields that a response gains
    render_error: Callable[[RefusedError], Json]
    render_stream: Callable[[Json, bool], list[bytes]]  # a response, and whether Chat's `include_usage` is set


def data_events(events: Iterable[Json]) -> list[bytes]:
    return [b"data: %b\n\n" % msgspec.json.encode(event) for event in events]


def named_events(events: Iterable[Json]) -> list[bytes]:
    return [b"event: %b\ndata: %b\n\n" % (event["type"].encode(), msgspec.json.encode(event)) for event in events]
