import pytest

from cache_harness.core.errors import UserError
from cache_harness.core.usage import Usage
from cache_harness.providers import anthropic, responses
from cache_harness.providers.usage import read_any_usage, usage_in

CLAUDES = {"cache_read_input_tokens": 60, "cache_creation_input_tokens": 30}
DETAILS = {"cached_tokens": 60, "cache_write_tokens": 30}


@pytest.mark.parametrize(
    "usage",
    [
        {"input_tokens": 10, **CLAUDES, "output_tokens": 7},
        {"input_tokens": 10, **CLAUDES, "output_tokens": 7, "total_tokens": 107},
        {"input_tokens": 100, "input_tokens_details": DETAILS, "output_tokens": 7},
        {"prompt_tokens": 100, "prompt_tokens_details": DETAILS, "completion_tokens": 7},
        {"prompt_tokens": 100, "prompt_tokens_details": DETAILS, "completion_tokens": 2, "total_tokens": 107},
        *({"prompt_tokens": tokens, **CLAUDES, "completion_tokens": 7} for tokens in (100, 70, 10)),
        {"inputTokens": 10, "cacheReadInputTokens": 60, "cacheWriteInputTokens": 30, "outputTokens": 7},
    ],
)
def test_every_shape_gives_the_whole_prompt_and_the_whole_output(usage):
    assert read_any_usage(usage, None) == Usage(100, 60, 30, 0, 7)


@pytest.mark.parametrize(
    "usage",
    [
        {"prompt_tokens": 100, "prompt_cache_hit_tokens": 60, "prompt_tokens_details": None, "completion_tokens": 7},
        {"promptTokenCount": 100, "cachedContentTokenCount": 60, "candidatesTokenCount": 2, "thoughtsTokenCount": 5},
        {"prompt_token_count": 100, "cached_content_token_count": 60, "candidates_token_count": 7},
    ],
)
def test_the_keys_count_for_more_than_the_api(usage):
    assert read_any_usage(usage, anthropic.API) == Usage(100, 60, 0, 0, 7)


def test_the_api_settles_an_object_with_both_kinds_of_keys():
    usage = {"input_tokens": 100, "input_tokens_details": DETAILS, **CLAUDES}
    assert [read_any_usage(usage, api).input_tokens for api in (anthropic.API, responses.API)] == [190, 100]


def test_converse_splits_writes_by_lifetime():
    details = [{"ttl": "1h", "inputTokens": 20}, {"ttl": "5m", "inputTokens": 10}]
    usage = {"inputTokens": 1, "cacheWriteInputTokens": 30, "cacheDetails": details}
    assert read_any_usage(usage, None) == Usage(31, 0, 30, 20)


@pytest.mark.parametrize("key", ["input_tokens", "prompt_tokens", "inputTokens", "promptTokenCount"])
@pytest.mark.parametrize("value", [-1, 1.5, "seven", True, [1]])
def test_a_count_must_be_a_whole_number(key, value):
    with pytest.raises(UserError, match=key):
        read_any_usage({key: value}, None)


@pytest.mark.parametrize(
    "usage", [[1], {"prompt_tokens": 1, "prompt_tokens_details": 3}, {"inputTokens": 1, "cacheDetails": [3]}]
)
def test_a_wrong_shape_is_the_users_error(usage):
    with pytest.raises(UserError, match="object"):
        read_any_usage(usage, None)


def test_a_response_may_hold_no_usage():
    assert usage_in({"usageMetadata": {"promptTokenCount": 1}}) == {"promptTokenCount": 1}
    assert usage_in({"usage": None}) is None
    assert read_any_usage({"output_tokens": 7}, None) is None
