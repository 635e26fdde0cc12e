"""The steps that the renderers share."""

from typing import TypeVar

import msgspec

from cache_harness.core.messages import Json, Request
from cache_harness.core.models import Model

T = TypeVar("T")

NOTHING_SAID = "(empty)"  # providers refuse a message with no content, or with thinking alone


def copied(value: T) -> T:
    """New lists and dicts around the same strings, so that changing a body cannot change its conversation."""
    return msgspec.to_builtins(value)  # type: ignore[no-any-return]


def is_blank(text: str) -> bool:
    return not text or text.isspace()


def cache_key_field(request: Request, model: Model) -> Json:
    """Only OpenAI's models and vLLM take a key, and each under its own name."""
    if request.cache_key and model.cache == "paged":
        return {"cache_salt": request.cache_key}
    return {"prompt_cache_key": request.cache_key} if request.cache_key and model.family.startswith("gpt") else {}


def openai_arguments(body: Json, model_name: str) -> Json:
    """The openai SDK has no parameter for vLLM's salt."""
    arguments = dict(body)
    if "cache_salt" in arguments:
        arguments["extra_body"] = {"cache_salt": arguments.pop("cache_salt")}
    return arguments
