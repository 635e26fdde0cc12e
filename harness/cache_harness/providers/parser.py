"""From a call to its prompt, whichever API it speaks."""

import functools
from collections.abc import Callable, Iterable
from urllib.parse import unquote

from msgspec.structs import replace

from cache_harness.core.call import Call, field
from cache_harness.core.counting import TextCounter
from cache_harness.core.errors import UserError
from cache_harness.core.messages import Message
from cache_harness.core.models import Model, canonical_name, family_of, find_model
from cache_harness.core.prompt import CLOUD, Prompt
from cache_harness.core.sections import BUILT_IN_MARKERS, SectionMarker, SectionTable
from cache_harness.core.tokens import Tokenizer, load_tokenizer
from cache_harness.providers.api import WireApi
from cache_harness.providers.assembly import scopes
from cache_harness.providers.blocks import BlockMaker
from cache_harness.providers.hidden_text import added_tokens, schema_settings
from cache_harness.providers.hosts import as_hosted, cloud_of, on_vllm
from cache_harness.providers.registry import APIS, url_path
from cache_harness.providers.tool_text import spaced_json


class Parser:
    """Remembers the blocks that it has seen, so keep one for a whole log."""

    def __init__(
        self,
        *,
        keep_text: bool = False,
        markers: Iterable[SectionMarker] = (),
        tokenizers: Callable[[str], Tokenizer] = load_tokenizer,
    ) -> None:
        self._tokenizers = tokenizers
        self._keep_text = keep_text
        self._sections = SectionTable([*BUILT_IN_MARKERS, *markers])
        self._counters: dict[str, TextCounter] = {}
        self._makers: dict[tuple[str, str], BlockMaker] = {}

    def parse(self, call: Call) -> Prompt:
        api, model = identify(call)
        if call.body is None:
            raise UserError("the call has no request body", fix="Log the whole body under `request`.")
        maker = self.maker(api, model)
        prompt = api.parse(call.body, call, model, maker)
        cloud = cloud_of(model, api.name, call.url, str(field(call.body, "anthropic_version", "")))
        return replace(
            prompt,
            hidden_tokens=prompt.hidden_tokens + added_tokens(prompt, call.body, maker),
            settings=(*scopes({CLOUD: cloud}), *prompt.settings, *schema_settings(prompt, call.body, maker)),
        )

    def output_tokens(self, reply: Message, model: Model) -> int:
        counter = self.counter(model)
        calls = [f"{call.name} {spaced_json(call.arguments)}" for call in reply.tool_calls]
        return sum(map(counter.count, [reply.text, *calls])) + len(calls) * counter.tokenizer.per_tool_call

    def counter(self, model: Model) -> TextCounter:
        if model.tokenizer not in self._counters:
            self._counters[model.tokenizer] = TextCounter(self._tokenizers(model.tokenizer), self._sections)
        return self._counters[model.tokenizer]

    def maker(self, api: WireApi, model: Model) -> BlockMaker:
        key = (api.name, model.tokenizer)
        if key not in self._makers:
            self._makers[key] = BlockMaker(self.counter(model), self._keep_text)
        return self._makers[key]


def identify(call: Call) -> tuple[WireApi, Model]:
    """The URL's path gives the wire API, or else the body's shape does. The model gives the cache rules."""
    body = call.body or {}
    api, model_in_url = api_of_url(call.url)
    api = api or next((api for api in APIS if api.recognises(body)), None)
    if api is None:
        fix = "Log the request's `url`, or its whole body under `request`."
        raise UserError("this is not a request to a model API that we know", fix=fix)
    name = _model_name(model_in_url, str(field(body, "model") or field(body, "modelId", call.model)))
    is_salted = bool(field(body, "cache_salt"))
    model = find_model(name, "vllm" if is_salted else api.usual_family)
    if is_salted and (model.family == "other" or "//localhost" in call.url):  # else its maker may be serving it
        model = on_vllm(model)
    return api, as_hosted(model, api.name, call.url, str(field(body, "anthropic_version", "")))


@functools.lru_cache(maxsize=256)
def _model_name(in_url: str | None, in_body: str) -> str:
    """The URL's name counts first, unless it is a deployment's own and the body gives the make."""
    names = [name.removeprefix("models/") for name in (in_url, in_body) if name] or ["unknown"]
    return next((name for name in names if family_of(canonical_name(name))), names[0])


@functools.lru_cache(maxsize=256)
def api_of_url(url: str) -> tuple[WireApi | None, str | None]:
    path = url_path(url)
    for api in APIS:
        if found := api.url_path.search(path):
            return api, unquote(found.groupdict().get("model") or "") or None
    return None, None
