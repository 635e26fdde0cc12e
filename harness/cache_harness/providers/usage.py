"""Usage from any provider. Gateways answer in another API's shape, so the object's own keys decide."""

from cache_harness.core.errors import UserError
from cache_harness.core.messages import Json
from cache_harness.core.usage import Usage
from cache_harness.providers import anthropic, chat, converse, gemini, responses
from cache_harness.providers.api import WireApi
from cache_harness.providers.counts import entries

_SIDE_ROUNDS = ("advisor_message", "compaction")
_WRITE_SPLITS = ("cache_creation", "cacheDetails", "cache_creation_token_details", "cache_write_tokens_details")


def read_any_usage(usage: Json, api: WireApi | None) -> Usage | None:
    """None if the object gives no size of the prompt. `api` settles what the keys leave open."""
    if not isinstance(usage, dict):
        raise UserError("the usage is not an object", fix="Log the `usage` object as the provider sent it.")
    if usage.get("input_tokens") is not None and not usage.get("prompt_tokens"):
        return _reader_of_input_tokens(usage, api).read_usage(usage)
    return chat.API.read_usage(usage) or converse.API.read_usage(usage) or gemini.API.read_usage(usage)


def usage_in(response: Json) -> Json | None:
    """A response body's own usage object."""
    found = (response.get(key) for key in ("usage", "usageMetadata", "usage_metadata"))
    return next((usage for usage in found if isinstance(usage, dict)), None)


def side_rounds(usage: Json) -> dict[int, Json]:
    """The server's rounds that are billed beside the call and left out of its counts, by their place."""
    return {at: counts for at, counts in enumerate(entries(usage, "iterations")) if counts.get("type") in _SIDE_ROUNDS}


def splits_writes(usage: Json) -> bool:
    """Whether it says which lifetime the writes have."""
    parts = (usage, usage.get("prompt_tokens_details"), usage.get("input_tokens_details"))
    return any(part.get(name) for part in parts if isinstance(part, dict) for name in _WRITE_SPLITS)


def _reader_of_input_tokens(usage: Json, api: WireApi | None) -> WireApi:
    """Anthropic's `input_tokens` leaves the cache out, and OpenAI's includes it."""
    if not (usage.get("cache_read_input_tokens") or usage.get("cache_creation_input_tokens")):
        return responses.API
    return responses.API if usage.get("input_tokens_details") and api is not anthropic.API else anthropic.API
