"""Gemini's explicit cache: named objects that are read whole, last a fixed time and pay rent."""

from msgspec import Struct

from cache_harness.caches.lookup import Lookup, Outcome, Stored
from cache_harness.core.prompt import Handle, Marker
from cache_harness.core.usage import Usage

DEFAULT_TTL_SECONDS = 3600


class _Object(Struct, gc=False):
    tokens: int
    storage_usd_per_mtok_hour: float | None  # a renewal does not name its model
    expires: float
    paid_until: float

    def keep_until(self, expires: float) -> float | None:
        """The rent for the time that is not paid for yet. Shortening a lifetime refunds nothing."""
        hours = max(expires - self.paid_until, 0) / 3600
        self.expires, self.paid_until = expires, max(expires, self.paid_until)
        rate = self.storage_usd_per_mtok_hour
        return None if rate is None else self.tokens * hours * rate / 1e6


class HandleCache:
    def __init__(self) -> None:
        self._objects: dict[str, _Object] = {}

    def serve(self, lookup: Lookup, handle: Handle) -> Outcome:
        expires = lookup.time + (DEFAULT_TTL_SECONDS if handle.ttl_seconds is None else handle.ttl_seconds)
        if handle.action == "create":
            return self._create(lookup, handle.name, expires)
        stored = self._objects.get(handle.name)  # None if it was made before the log began
        is_expired = stored is not None and stored.expires < lookup.time
        if handle.action == "renew":
            if stored is None:
                return Outcome(Usage(), storage_usd=None)
            return Outcome(Usage(), storage_usd=0 if is_expired else stored.keep_until(expires))
        tokens = lookup.offsets[handle.blocks] if handle.blocks else 0
        if is_expired:
            return Outcome(Usage(lookup.input_tokens), expired_tokens=tokens)
        return Outcome(Usage(lookup.input_tokens, tokens), stored_tokens=tokens)

    def stored(self, handle: Handle) -> list[Stored]:
        held = self._objects.get(handle.name)
        return [Stored(held.tokens, held.expires)] if held else []

    def _create(self, lookup: Lookup, name: str, expires: float) -> Outcome:
        model, tokens = lookup.prompt.model, lookup.offsets[-1]
        if not model.explicit_cache:
            return Outcome(Usage(tokens), refusal=Marker("model", refusal=f"{model.name} has no explicit cache."))
        if tokens < model.explicit_minimum_tokens:
            counts = f"total_token_count={tokens}, min_total_token_count={model.explicit_minimum_tokens}"
            return Outcome(Usage(tokens), refusal=Marker("contents", refusal=f"Cached content is too small. {counts}"))
        stored = self._objects[name] = _Object(tokens, model.storage_usd_per_mtok_hour, lookup.time, lookup.time)
        return Outcome(Usage(tokens), stored_tokens=tokens, storage_usd=stored.keep_until(expires))
