"""Where a host's cache rules differ from those of the model's maker."""

import functools
import re

from msgspec.structs import replace

from cache_harness.core.models import Model, canonical_name, find_model

# Each is looked for in the API's name, the URL, the model's name and the body's `anthropic_version`.
_BEDROCK = re.compile(r"^converse |bedrock|/model/.+/invoke|\banthropic\.claude")
_VERTEX = re.compile(r"vertex|aiplatform|[rR]awPredict|claude[\w-]+@")
_BEDROCK_MINIMUM_TOKENS = {"claude-opus-4-7": 4096}


@functools.lru_cache(maxsize=256)
def as_hosted(model: Model, api: str, url: str, version: str) -> Model:
    if model.cache != "anthropic":
        return model
    signs = f"{api} {url} {model.name} {version}"
    if _BEDROCK.search(signs):
        minimum = _BEDROCK_MINIMUM_TOKENS.get(canonical_name(model.name), model.minimum_tokens)
        return replace(model, merges_tool_blocks=False, minimum_tokens=minimum)
    return replace(model, merges_tool_blocks=False) if _VERTEX.search(signs) else model


@functools.lru_cache(maxsize=256)
def on_vllm(model: Model) -> Model:
    """The server does the caching, so the model keeps only its name, tokenizer and prices."""
    if model.cache == "paged":
        return model
    rules = find_model("vllm", "vllm")
    return replace(rules, name=model.name, known=model.known, tokenizer=model.tokenizer, prices=model.prices)
