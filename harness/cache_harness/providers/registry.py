"""The wire APIs and the providers that speak them."""

import functools
import re
from dataclasses import dataclass
from urllib.parse import quote

from msgspec.structs import replace

from cache_harness.core.errors import UserError, unknown_choice
from cache_harness.core.messages import Json, Message
from cache_harness.core.models import Model, find_model
from cache_harness.providers import anthropic, chat, converse, gemini, responses
from cache_harness.providers.api import WireApi
from cache_harness.providers.blocks import SHAPE_ERRORS
from cache_harness.providers.hosts import as_hosted, on_vllm

# In the order in which they are asked whether a body is theirs.
APIS = (gemini.API, responses.API, converse.API, chat.API, anthropic.API)

_NOT_GENERATION = re.compile(
    r"""(?:
        [/:](?:count[_-]tokens|input_tokens|countTokens|computeTokens|(?:de)?tokenize)(?::rawPredict)?
      | [/:](?:embeddings|embedContent|batchEmbedContents|moderations|rerank|models)
      | /v1\w*/(?:models/[^/:]+|(?:messages/)?batches(?:/.*)?|(?:files|uploads|audio|images|vector_stores)(?:/.*)?)
      | /responses/resp_[^/]+(?:/\w+)?
      | /model/[^/]*(?:embed|rerank)[^/]*/invoke
    )$""",
    re.VERBOSE,
)


def url_path(url: str) -> str:
    return url.partition("?")[0].rstrip("/")


@functools.lru_cache(maxsize=256)
def is_model_call(url: str) -> bool:
    """False only where the URL plainly names something else, such as a token count or embeddings."""
    return _NOT_GENERATION.search(url_path(url)) is None


@dataclass(frozen=True)
class Provider:
    name: str
    api: WireApi
    url_template: str
    default_model: str
    is_vllm: bool = False

    def url(self, model: str) -> str:
        return self.url_template.format(model=quote(model, safe=""))

    def model(self, name: str | None = None) -> Model:
        """The model as this provider serves it."""
        name = name or self.default_model
        model = on_vllm(find_model(name, "vllm")) if self.is_vllm else find_model(name, self.api.usual_family)
        model = as_hosted(model, self.api.name, self.url(name), "")
        is_own = model.family.startswith(self.api.usual_family)  # one maker's deferred loading is not another's
        return replace(model, deferred_tools=model.deferred_tools and self.api.defers_tools and is_own)

    def read_reply(self, response: Json) -> Message:
        try:
            return self.api.read_reply(response)
        except SHAPE_ERRORS:
            fix = "Pass the whole response, and give the compiler the `provider` whose SDK you call."
            raise UserError(f"this is not a response from {self.name}", fix=fix) from None

    def sdk_arguments(self, body: Json, model_name: str) -> Json:
        """`body` as keyword arguments for the official SDK's call. `body` itself is left as it is."""
        return self.api.sdk_arguments(body, model_name)


_BEDROCK_URL = "https://bedrock-runtime.us-east-1.amazonaws.com/model/{model}/converse"
_GEMINI_URL = "https://generativelanguage.googleapis.com/v1beta/models/{model}:generateContent"
_VLLM_URL = "http://localhost:8000/v1/chat/completions"

PROVIDERS = {
    provider.name: provider
    for provider in (
        Provider("anthropic", anthropic.API, "https://api.anthropic.com/v1/messages", "claude-sonnet-5"),
        Provider("bedrock", converse.API, _BEDROCK_URL, "global.anthropic.claude-sonnet-5"),
        Provider("openai", responses.API, "https://api.openai.com/v1/responses", "gpt-6.1-sol"),
        Provider("openai-chat", chat.API, "https://api.openai.com/v1/chat/completions", "gpt-6.1-sol"),
        Provider("gemini", gemini.API, _GEMINI_URL, "gemini-3.8-flash"),
        Provider("vllm", chat.API, _VLLM_URL, "qwen3-coder-30b-a3b-instruct", is_vllm=True),
    )
}


def find_provider(name: str) -> Provider:
    if name not in PROVIDERS:
        raise unknown_choice("provider", name, PROVIDERS)
    return PROVIDERS[name]
