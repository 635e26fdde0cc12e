"""Gemini's explicit cache: objects that the client creates, renews and replaces."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any, Protocol

from msgspec.structs import replace

from cache_harness.compiler.state import HeldObject, State
from cache_harness.core.messages import Json, Request
from cache_harness.providers.gemini.render import cache_object, cache_object_arguments

_SECONDS_TO_SEND = 30  # an object this close to its end counts as gone


class HandleStore(Protocol):
    def create(self, body: Json) -> str:
        """Post `body` to `cachedContents`, and return the new object's name."""

    def renew(self, name: str, ttl_seconds: int) -> None: ...

    def delete(self, name: str) -> None: ...


@dataclass(frozen=True)
class GenaiHandles:
    """A store on the user's `google.genai.Client`."""

    client: Any

    def create(self, body: Json) -> str:
        return str(self.client.caches.create(**cache_object_arguments(body)).name)

    def renew(self, name: str, ttl_seconds: int) -> None:
        self.client.caches.update(name=name, config={"ttl": f"{ttl_seconds}s"})

    def delete(self, name: str) -> None:
        self.client.caches.delete(name=name)


@dataclass(frozen=True)
class Handles:
    """When to create, renew and replace one conversation's object."""

    store: HandleStore
    ttl_seconds: int = 900
    clock: Callable[[], float] = time.time

    def attach(self, request: Request, state: State, tier_1_tokens: int, sizes: Sequence[int], least: int) -> Request:
        """`sizes` are the messages' tokens, and `least` is the smallest object that the model takes."""
        now, held, tokens = self.clock(), state.held, tier_1_tokens + sum(sizes[:-1])
        if (
            held
            and (
                held.expires - now < _SECONDS_TO_SEND
                or held.compactions != state.compactions
                # A new object costs its size. It is due once that much has been sent past the old one.
                or sum(list(accumulate(sizes[held.messages : -1]))[1::2]) >= tokens
            )
        ):
            self.release(state)
        if state.held is None and tokens >= least:
            name = self.store.create(cache_object(request, len(sizes) - 1, self.ttl_seconds))
            state.held = HeldObject(name, len(sizes) - 1, state.compactions, now + self.ttl_seconds)
        elif state.held and state.held.expires - now < self.ttl_seconds / 2:
            self.store.renew(state.held.name, self.ttl_seconds)
            state.held = replace(state.held, expires=now + self.ttl_seconds)
        return replace(request, handle=state.held.name, handle_messages=state.held.messages) if state.held else request

    def release(self, state: State) -> None:
        """Stop paying rent."""
        held, state.held = state.held, None
        if held and held.expires - self.clock() >= _SECONDS_TO_SEND:
            self.store.delete(held.name)
