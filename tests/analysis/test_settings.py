"""What is part of the cache key besides the blocks, by host and by model."""

import pytest

import wire
from cache_harness import UserError
from cache_harness.core.call import Call, split_body
from wire import anthropic, call, causes, dialogue, events, history, message, responses

IMAGE = {"type": "image", "source": {"type": "url", "url": "https://images.test/a.png"}}
BEDROCK = "https://bedrock-runtime.us-east-1.amazonaws.com/model/anthropic.claude-sonnet-5/invoke"


def on_vllm(turns, **fields):
    messages = [{"role": each["role"], "content": each["content"][0]["text"]} for each in dialogue(turns)]
    body = {"model": "qwen3-coder-30b-a3b-instruct", "messages": messages, **fields}
    return call(body, url="http://localhost/v1/chat/completions")


def test_a_failover_to_a_cloud_meets_another_cache():
    _, event = events(anthropic(history(1)), call(anthropic(history(2)), url=BEDROCK))
    assert (event.predicted.cache_read_tokens, causes(event)) == (0, [("scope_changed", "url")])


@pytest.mark.parametrize(("steps", "expected"), [(0, []), (9, [("params_changed", "images")])])
def test_claudes_first_image_loses_the_messages(steps, expected):
    shown = [*history(steps), message("assistant", "Show me."), message("user", IMAGE)]
    _, event = events(anthropic(history(steps)), anthropic(shown))
    assert event.predicted.cache_read_tokens == wire.tokens_through(anthropic(shown), 3)
    assert causes(event) == expected


def test_a_first_image_hides_no_missing_marker():
    shown = [*history(9), message("assistant", "Show me."), message("user", IMAGE)]
    _, event = events(anthropic(history(9), cache_control=None), anthropic(shown, cache_control=None))
    assert causes(event) == [("no_breakpoint", None)]


def test_the_order_of_keys_counts_inside_a_reply_schema_alone():
    def asked(turns, names, **outer):
        schema = {"type": "object", "properties": {name: {"type": "string"} for name in names}}
        return responses(
            dialogue(turns), text={"format": {**outer, "type": "json_schema", "name": "a", "schema": schema}}
        )

    assert causes(events(asked(0, "ab"), asked(1, "ab", name="a"))[1]) == []
    assert causes(events(asked(0, "ab"), asked(1, "ba"))[1]) == [("key_order", "text.format.schema")]
    assert causes(events(asked(0, "ab"), asked(1, "ac"))[1]) == [("params_changed", "text.format")]


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"response_format": {"type": "json_object"}, "prompt_cache_key": "a"}, []),
        ({"cache_salt": "a"}, [("scope_changed", "cache_salt")]),
        ({"extra_body": {"cache_salt": "a"}}, [("scope_changed", "cache_salt")]),
    ],
)
def test_vllm_goes_by_its_salt_and_not_by_openais_settings(fields, expected):
    assert causes(events(on_vllm(0), on_vllm(1, **fields))[1]) == expected


def test_an_openai_model_behind_messages_caches_without_markers():
    bodies = [anthropic(history(step), model="gpt-6.1-sol", system=wire.SYSTEM, cache_control=None) for step in (0, 1)]
    assert wire.reads(*bodies)[1] == wire.tokens_through(bodies[0])


@pytest.mark.parametrize(("host", "hits"), [("generativelanguage", True), ("aiplatform", False)])
def test_vertex_has_a_higher_minimum_for_gemini(host, hits):
    url = f"https://{host}.googleapis.com/v1/models/gemini-3.8-flash:generateContent"
    body = split_body({"contents": [{"parts": [{"text": wire.prose("Rules", 5000)}]}]})
    assert bool(wire.reads(*[Call(body=body, url=url)] * 2)[1]) == hits


def test_a_conversation_that_openai_holds_is_not_predicted():
    assert events(responses(dialogue(0), conversation="conv_1"))[0].predicted is None


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ({"contents": "Hello", "config": {"system_instruction": "Rules"}}, "inside `config`"),
        ({"input": "Hello", "system_instruction": "Rules"}, "Interactions"),
    ],
)
def test_a_prompt_that_could_be_read_only_in_part_is_refused(body, cause):
    with pytest.raises(UserError, match=cause):
        events(Call(body=split_body({"model": "gemini-3.8-flash", **body})))
