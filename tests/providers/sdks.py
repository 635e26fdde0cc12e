"""The official SDKs on transports that answer from a list, and replies that hold signed thinking."""

import base64
import json
from types import SimpleNamespace

import httpx2

from cache_harness.core.messages import Message
from cache_harness.providers.registry import PROVIDERS

SEALED_BYTES = b"\xfb\xef\xff\x00sealed\xfe"  # the two base64 alphabets spell these differently
SEALED = base64.b64encode(SEALED_BYTES).decode()
THINKING = {
    "anthropic": [
        {"type": "thinking", "thinking": "Hm, é.\n", "signature": SEALED},
        {"type": "redacted_thinking", "data": SEALED},
    ],
    "bedrock": [
        {"reasoningContent": {"reasoningText": {"text": "Hm, é.\n", "signature": SEALED}}},
        {"reasoningContent": {"redactedContent": SEALED}},
    ],
    "openai": [{"id": "rs_1", "type": "reasoning", "summary": [], "encrypted_content": SEALED}],
    "openai-chat": [],  # OpenAI sends no reasoning on this API
    "gemini": [{"text": "Hm, é.\n", "thought": True, "thoughtSignature": SEALED}],
    "vllm": [{"reasoning": "Hm, é.\n"}],
}


def response(name, *parts, thinks=True):
    """A provider's wire response, with thinking before `parts`."""
    provider, thinking = PROVIDERS[name], THINKING[name] if thinks else []
    wire = provider.api.render_reply(Message("assistant", parts), provider.default_model, "1")
    elements = reply_elements(name, wire)
    if provider.api.name == "chat":
        elements[0] |= {"refusal": None, "annotations": [], **({} if parts else {"content": None, "tool_calls": []})}
        elements[0] |= thinking[0] if thinking else {}
    else:
        elements[:] = [*thinking, *(elements if parts else [])]
    return wire


def reply_elements(name, wire):
    match PROVIDERS[name].api.name:
        case "anthropic":
            return wire["content"]
        case "converse":
            return wire["output"]["message"]["content"]
        case "responses":
            return wire["output"]
        case "gemini":
            return wire["candidates"][0]["content"]["parts"]
    return [wire["choices"][0]["message"]]


def dicts_in(value):
    if isinstance(value, dict):
        yield value
    if isinstance(value, dict | list):
        for member in value.values() if isinstance(value, dict) else value:
            yield from dicts_in(member)


def holds_thinking(name, body):
    """Whether each thinking element is in `body` as it came. Gemini's SDK respells bytes in the URL-safe alphabet."""
    if name == "gemini":
        body = json.loads(json.dumps(body).replace(base64.urlsafe_b64encode(SEALED_BYTES).decode(), SEALED))
    if name == "vllm":
        return any(THINKING[name][0].items() <= each.items() for each in dicts_in(body))
    return all(element in dicts_in(body) for element in THINKING[name])


class Sdk:
    """`create` is the provider's own call. `sent` has each request that reached the transport."""

    def __init__(self, name, *answers):
        self.answers, self.sent = list(answers), []
        self.client, self.create = getattr(self, f"_{PROVIDERS[name].api.name}")()

    def _take(self, method, url, content):
        self.sent.append(SimpleNamespace(method=method, url=str(url), body=json.loads(content or "{}")))
        return self.answers.pop(0)

    def _http(self):
        def answer(request):
            taken = self._take(request.method, request.url, request.read())
            return taken if isinstance(taken, httpx2.Response) else httpx2.Response(200, json=taken)

        return httpx2.Client(transport=httpx2.MockTransport(answer))

    def _anthropic(self):
        from anthropic import Anthropic

        client = Anthropic(api_key="dummy", base_url="http://localhost", http_client=self._http(), max_retries=0)
        return client, client.messages.create

    def _openai(self):
        from openai import OpenAI

        return OpenAI(api_key="dummy", base_url="http://localhost/v1", http_client=self._http(), max_retries=0)

    def _responses(self):
        client = self._openai()
        return client, client.responses.create

    def _chat(self):
        client = self._openai()
        return client, client.chat.completions.create

    def _gemini(self):
        from google.genai import Client

        options = {"base_url": "http://localhost", "httpx_client": self._http()}
        client = Client(api_key="dummy", vertexai=False, http_options=options)
        return client, client.models.generate_content

    def _converse(self):
        from botocore.awsrequest import AWSResponse
        from botocore.session import Session

        def answer(request, **_):
            content = json.dumps(self._take(request.method, request.url, request.body)).encode()
            return AWSResponse(request.url, 200, {}, SimpleNamespace(stream=lambda: [content]))

        keys = {"aws_access_key_id": "dummy", "aws_secret_access_key": "dummy"}
        client = Session().create_client("bedrock-runtime", "us-east-1", endpoint_url="http://localhost", **keys)
        client.meta.events.register("before-send", answer)
        return client, client.converse
