import pytest

import wire
from cache_harness.providers.parser import identify
from cache_harness.providers.registry import is_model_call
from providers.bodies import BEDROCK, CHAT, CONVERSE, GEMINI, GOOGLE, HELLO, VERTEX, parse

AZURE = "https://example.openai.azure.com/openai/deployments"
ARN = "arn:aws:bedrock:us-east-1:123456789012:application-inference-profile/a1b2c3"
SONNET = "claude-sonnet-5"


@pytest.mark.parametrize(
    ("url", "body", "api", "model", "family"),
    [
        (f"{AZURE}/gpt-4o/chat/completions?api-version=1", {}, "chat", "gpt-4o", "gpt"),
        (f"{AZURE}/production/chat/completions", {"model": "gpt-4o"}, "chat", "gpt-4o", "gpt"),
        (CHAT, {"model": "house-model", "cache_salt": "a"}, "chat", "house-model", "vllm"),
        (CHAT, {"model": "deepseek-chat", "cache_salt": "a"}, "chat", "deepseek-chat", "deepseek"),
        (f"{CONVERSE}-stream", {}, "converse", "us.anthropic.claude-sonnet-5-v1:0", "claude"),
        (f"{BEDROCK}/{ARN.replace('/', '%2F')}/converse", {}, "converse", ARN, "claude"),
        (f"{BEDROCK}/{ARN}/converse", {}, "converse", ARN, "claude"),
        (f"{BEDROCK}/amazon.nova-pro-v1:0/invoke", {}, "converse", "amazon.nova-pro-v1:0", "nova"),
        (f"{BEDROCK}/{SONNET}/invoke-with-response-stream", {}, "anthropic", SONNET, "claude"),
        (f"{VERTEX}/publishers/anthropic/models/{SONNET}:streamRawPredict", {}, "anthropic", SONNET, "claude"),
        (f"{VERTEX}/publishers/google/models/gemini-x:streamGenerateContent", {}, "gemini", "gemini-x", "gemini"),
    ],
)
def test_the_url_gives_the_api_and_may_give_the_model(url, body, api, model, family):
    found_api, found_model = identify(wire.call(body, url=url))
    assert (found_api.name, found_model.name, found_model.family) == (api, model, family)


@pytest.mark.parametrize(
    ("body", "api"),
    [
        ({"model": SONNET, "messages": [HELLO]}, "anthropic"),
        ({"model": "gpt-5.5", "messages": [HELLO]}, "chat"),
        ({"model": SONNET, "messages": [{"role": "system", "content": "Rules"}, HELLO]}, "chat"),
        ({"model": SONNET, "messages": [HELLO, {"role": "system", "content": "Rules"}]}, "anthropic"),
        ({"model": SONNET, "messages": [HELLO], "tools": [{"function": {"name": "read"}}]}, "chat"),
        ({"model": "house-model", "messages": wire.history(1)}, "anthropic"),
        ({"model": "gpt-5.5", "messages": [{"role": "user", "content": [{"text": "Hi", "type": "text"}]}]}, "chat"),
        ({"system": [{"text": "Rules"}], "messages": [{"role": "user", "content": [{"text": 'A "b"'}]}]}, "converse"),
        ({"contents": []}, "gemini"),
    ],
)
def test_a_bare_body_is_known_by_its_shape(body, api):
    assert parse(body).api == api


def test_clouds_have_rules_of_their_own():
    def rules(url):
        model = parse({"model": "claude-opus-4-7", "messages": [HELLO]}, url).model
        return model.merges_tool_blocks, model.minimum_tokens

    assert rules("https://api.anthropic.com/v1/messages") == (True, 2048)
    assert rules(f"{BEDROCK}/anthropic.claude-opus-4-7/invoke") == (False, 4096)
    assert rules(f"{VERTEX}/publishers/anthropic/models/claude-opus-4-7:rawPredict") == (False, 2048)


@pytest.mark.parametrize(
    "url",
    [
        "/v1/messages/count_tokens?beta=true",
        "/v1/responses/input_tokens",
        "/v1/responses/resp_1/cancel",
        "/v1/embeddings",
        "/v1/models/",
        "/v1/models/gpt-5.5",
        f"{GOOGLE}/models/gemini-2.5-flash:countTokens",
        f"{VERTEX}/publishers/anthropic/models/count-tokens:rawPredict",
        f"{BEDROCK}/amazon.titan-embed-text-v2:0/invoke",
    ],
)
def test_other_endpoints_are_not_calls(url):
    assert not is_model_call(url)


@pytest.mark.parametrize("url", ["", "/our/gateway", "/models/chat/completions", CHAT, CONVERSE, GEMINI])
def test_any_other_url_may_be_a_call(url):
    assert is_model_call(url)
