"""One account's caches: each call goes to the kind of cache that its model has."""

from cache_harness.caches.anthropic import AnthropicCache
from cache_harness.caches.automatic import AutomaticCache
from cache_harness.caches.deepseek import DeepSeekCache
from cache_harness.caches.handles import HandleCache
from cache_harness.caches.lookup import Cache, Lookup, Outcome, Stored
from cache_harness.caches.openai import OpenAICache
from cache_harness.caches.paged import PagedCache
from cache_harness.core.usage import Usage


class SharedCache:
    """Calls must come in time order."""

    def __init__(self) -> None:
        self._handles = HandleCache()
        self._caches: dict[str, Cache] = {
            "anthropic": AnthropicCache(),
            "openai": OpenAICache(),
            "automatic": AutomaticCache(),
            "deepseek": DeepSeekCache(),
            "paged": PagedCache(),
        }

    def serve(self, lookup: Lookup) -> Outcome:
        prompt = lookup.prompt
        if prompt.handle:
            return self._handles.serve(lookup, prompt.handle)
        if prompt.model.cache == "none":
            return Outcome(Usage(lookup.input_tokens))
        return self._caches[prompt.model.cache].serve(lookup)

    def stored(self, lookup: Lookup) -> list[Stored]:
        prompt = lookup.prompt
        if prompt.handle:
            return self._handles.stored(prompt.handle)
        return [] if prompt.model.cache == "none" else self._caches[prompt.model.cache].stored(lookup)
