"""Where a host's cache rules differ from those of the model's maker."""

import functools
import re

from msgspec.structs import replace

from cache_harness.core.models import Model, canonical_name, find_model

# Each is looked for in the API's name, the URL, the model's name and the body's `anthropic_version`.
_BEDROCK = re.compile(r"^converse |bedrock|/model/.+/invoke|\banthropic\.claude")
_VERTEX = re.compile(r"vertex|aiplatform|[rR]awPredict|claude[\w-]+@")
_BEDROCK_MINIMUM_TOKENS = {"claude-opus-4-7": 4096}
_VERTEX_MINIMUM_TOKENS = {f"gemini-{name}": 6144 for name in ("3-flash", "3-1-pro", "3-7-flash", "3-8-flash")}


@functools.lru_cache(maxsize=256)
def cloud_of(model: Model, api: str, url: str, version: str) -> str:
    """The cloud that serves a model with Claude's kind of cache. Empty if its maker does."""
    signs = f"{api} {url} {model.name} {version}" if model.cache == "anthropic" else ""
    return "bedrock" if _BEDROCK.search(signs) else "vertex" if _VERTEX.search(signs) else ""


@functools.lru_cache(maxsize=256)
def as_hosted(model: Model, api: str, url: str, version: str) -> Model:
    cloud = cloud_of(model, api, url, version)
    if cloud == "bedrock":
        minimum = _BEDROCK_MINIMUM_TOKENS.get(canonical_name(model.name), model.minimum_tokens)
        return replace(model, merges_tool_blocks=False, minimum_tokens=minimum)
    if "aiplatform" in url or "vertex" in url:
        minimum = _VERTEX_MINIMUM_TOKENS.get(canonical_name(model.name), model.minimum_tokens)
        model = replace(model, minimum_tokens=minimum)
    return replace(model, merges_tool_blocks=False) if cloud else model


@functools.lru_cache(maxsize=256)
def on_vllm(model: Model) -> Model:
    """The server does the caching, so the model keeps only its name, tokenizer and prices."""
    if model.cache == "paged":
        return model
    rules = find_model("vllm", "vllm")
    return replace(rules, name=model.name, known=model.known, tokenizer=model.tokenizer, prices=model.prices)
