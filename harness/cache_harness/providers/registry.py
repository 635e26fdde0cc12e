"""The wire APIs and the providers that speak them."""

import functools
import re
from dataclasses import dataclass
from urllib.parse import quote

from cache_harness.core.errors import unknown_choice
from cache_harness.core.models import Model, find_model
from cache_harness.providers import anthropic, chat, converse, gemini, responses
from cache_harness.providers.api import WireApi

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

    def url(self, model: str) -> str:
        return self.url_template.format(model=quote(model, safe=""))

    def model(self, name: str | None = None) -> Model:
        return find_model(name or self.default_model, self.api.usual_family)


PROVIDERS = {
    provider.name: provider
    for provider in (
        Provider("anthropic", anthropic.API, "https://api.anthropic.com/v1/messages", "claude-sonnet-5"),
        Provider("openai", responses.API, "https://api.openai.com/v1/responses", "gpt-6.1-sol"),
    )
}


def find_provider(name: str) -> Provider:
    if name not in PROVIDERS:
        raise unknown_choice("provider", name, PROVIDERS)
    return PROVIDERS[name]
