"""A provider that needs no key and no network: from a request's bytes to the answer's. There is no HTTP in here."""

import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from urllib.parse import parse_qs

import httpx2
import msgspec

from cache_harness.core.call import Body, Call, field
from cache_harness.core.messages import Json
from cache_harness.logs.formats.recorded_http import session_of
from cache_harness.probe.script import Script
from cache_harness.probe.side_endpoints import MODELS_PATH, SERVED, counted_path, models, token_count
from cache_harness.probe.simulated_model import MalformedError, Served, SimulatedModel, refusing_bad_shapes
from cache_harness.providers.anthropic.serve import SERVING as ANTHROPIC_SERVING
from cache_harness.providers.api import WireApi
from cache_harness.providers.parser import api_of_url
from cache_harness.providers.registry import url_path
from cache_harness.providers.serving import RefusedError, Serving

__all__ = ["Answer", "Served", "Simulator"]

_split_object = msgspec.json.Decoder(Body).decode


@dataclass(frozen=True)
class Answer:
    status: int
    content_type: str
    chunks: list[bytes]


class Simulator:
    """Answers one request at a time, so `on_call` gets the calls in the order in which the caches saw them."""

    def __init__(
        self,
        script: Script | None = None,
        clock: Callable[[], float] = time.time,
        on_call: Callable[[Served], None] = lambda served: None,
    ) -> None:
        self.script = Script() if script is None else script
        self._clock = clock
        self._on_call = on_call
        self._model = SimulatedModel()
        self._lock = threading.RLock()

    def answer(self, method: str, target: str, headers: Mapping[str, str], body: bytes) -> Answer:
        method, path = method.upper(), url_path(target)
        headers = {name.lower(): value for name, value in headers.items()}
        api, _ = api_of_url(counted_path(path) or path)
        serving = api.serving if api else None
        with self._lock:
            try:
                if api and serving and _is_model_call(method, path):
                    return self._model_call(api, serving, target, headers, body)
                return _json(200, self._side_call(method, path, serving is not None, headers, body))
            except RefusedError as error:
                # Every SDK finds the message in Anthropic's form of an error.
                return _json(error.status, (serving or ANTHROPIC_SERVING).render_error(error))

    def _model_call(
        self, api: WireApi, serving: Serving, target: str, headers: Mapping[str, str], data: bytes
    ) -> Answer:
        # The query is left out, since it may hold a key.
        call = Call(body=None, url=url_path(target), time=self._clock(), session=session_of(headers))
        try:
            call.body = body = _read_body(headers, data)
            with refusing_bad_shapes():
                is_streamed = field(body, "stream") is True
                asks_for_usage = bool(field(body, "stream_options", {}).get("include_usage"))
            served, response = self._model.serve(api, serving, call, self.script)
        except RefusedError as error:
            self._on_call(self._model.refuse(serving, call, error))
            raise
        self._on_call(served)
        if call.url.endswith(":streamGenerateContent"):
            if parse_qs(target.partition("?")[2]).get("alt") != ["sse"]:
                return _json(200, [response])
        elif not is_streamed:
            return _json(200, response)
        return Answer(200, "text/event-stream", serving.render_stream(response, asks_for_usage))

    def _side_call(self, method: str, path: str, is_served_api: bool, headers: Mapping[str, str], data: bytes) -> Json:
        if method == "POST" and is_served_api and (counted := counted_path(path)):
            with refusing_bad_shapes():
                return token_count(counted, _read_body(headers, data), self._model.whole_prompt)
        if method == "GET" and (found := MODELS_PATH.search(path)):
            return models(found["name"])
        objects, name = self._model.cached_contents, "/".join(path.split("/")[-2:])
        if method == "GET" and path.endswith("/cachedContents"):
            return {"cachedContents": objects.alive(self._clock())}
        if method == "GET" and name.startswith("cachedContents/"):
            return objects.get(name, self._clock())
        if method == "DELETE" and name.startswith("cachedContents/"):
            objects.delete(name, self._clock())
            return {}
        raise RefusedError(f"The simulated provider does not serve {method} {path}. It serves {SERVED}.", 404)


def _is_model_call(method: str, path: str) -> bool:
    if counted_path(path) or path.endswith("/invoke-with-response-stream"):  # Bedrock's framing is not written
        return False
    return method == ("PATCH" if "/cachedContents/" in path else "POST")


def _read_body(headers: Mapping[str, str], data: bytes) -> Body:
    try:
        if encoding := headers.get("content-encoding"):
            data = httpx2.Response(200, headers={"content-encoding": encoding}, content=data).content
        data.decode()  # fields are decoded only when needed, and one that is never needed is still logged
        return _split_object(data)
    except (ValueError, RecursionError, httpx2.DecodingError) as error:
        raise MalformedError(f"The request body is not a JSON object: {error}") from None


def _json(status: int, value: object) -> Answer:
    return Answer(status, "application/json", [msgspec.json.encode(value)])
