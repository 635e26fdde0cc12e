"""One account's caches: each call goes to the kind of cache that its model has."""

from cache_harness.caches.anthropic import AnthropicCache
from cache_harness.caches.automatic import AutomaticCache
from cache_harness.caches.lookup import Cache, Lookup, Outcome
from cache_harness.caches.openai import OpenAICache


class SharedCache:
    def __init__(self) -> None:
        self._caches: dict[str, Cache] = {"anthropic": AnthropicCache(), "openai": OpenAICache()}
        self._automatic = AutomaticCache()  # an upper bound for every cache that takes no markers

    def serve(self, lookup: Lookup) -> Outcome:
        return self._caches.get(lookup.prompt.model.cache, self._automatic).serve(lookup)
