"""What the simulated provider answers besides model calls: token counts and the model list."""

import re
from collections.abc import Callable

import msgspec

from cache_harness.core.call import Body, Call
from cache_harness.core.messages import Json
from cache_harness.core.prompt import Prompt
from cache_harness.providers.gemini.spelling import spelled
from cache_harness.providers.registry import PROVIDERS

SERVED = (
    "POST /v1/messages, /v1/chat/completions, /v1/responses, /v1beta/models/MODEL:generateContent and "
    ":streamGenerateContent, with their token counts; /v1beta/cachedContents; and GET /v1/models"
)
MODELS_PATH = re.compile(r"/models(?:/(?P<name>[^/:]+))?$")
_COUNT_ENDINGS = {"/count_tokens": "", "/input_tokens": "", ":countTokens": ":generateContent"}


def counted_path(path: str) -> str | None:
    """The path of the model call whose tokens `path` counts."""
    return next((path.removesuffix(end) + own for end, own in _COUNT_ENDINGS.items() if path.endswith(end)), None)


def token_count(path: str, body: Body, read_prompt: Callable[[Call], Prompt]) -> Json:
    if inner := body.get(spelled("generateContentRequest", body)):
        body = msgspec.json.decode(inner, type=Body)
    prompt = read_prompt(Call(body=body, url=path))
    if prompt.api == "gemini":
        return {"totalTokens": prompt.tokens}
    kind = {"object": "response.input_tokens"} if prompt.api == "responses" else {}
    return {**kind, "input_tokens": prompt.tokens}


def models(name: str | None) -> Json:
    """One answer with the fields of all three providers, since each SDK passes over those of the others."""
    if name:
        return _model(name)
    names = dict.fromkeys(provider.default_model for provider in PROVIDERS.values() if provider.api.serving)
    listed = list(map(_model, names))
    return {"object": "list", "data": listed, "has_more": False, "models": listed}


def _model(name: str) -> Json:
    anthropic = {"type": "model", "display_name": name, "created_at": "1970-01-01T00:00:00Z"}
    return {"id": name, "object": "model", "created": 0, "owned_by": "simulated", **anthropic, "name": f"models/{name}"}
