import json
from uuid import uuid4

import pytest

from cache_harness.logs.replaying import replay_logs
from made_logs import events, write
from recorded import BILL, bills, calls_in
from wire import SHORT, SYSTEM, text

DETAILS = {"cache_read_input_tokens": 2000, "cache_creation_input_tokens": 40}
COUNTS = {"prompt_tokens": 2043, "completion_tokens": 7}
USAGE = {**COUNTS, **DETAILS, "prompt_tokens_details": {"cached_tokens": 2000}}
MESSAGES = [{"role": "system", "content": [text(SYSTEM, SHORT)]}, {"role": "user", "content": "Hello"}]
TOOLS = [{"type": "function", "function": {"name": "find", "parameters": {"type": "object"}}}]
SHARED = {"call_type": "acompletion", "model": "claude-sonnet-5", "custom_llm_provider": "anthropic", **COUNTS}


def payload(**fields):
    return {
        **SHARED,
        "startTime": 1798880400.5,
        "api_base": "https://api.anthropic.com/v1/messages",
        "messages": MESSAGES,
        "model_parameters": {"tools": TOOLS},
        "response": {"usage": USAGE},
        **fields,
    }


def row(request=None, **fields):
    return {
        **SHARED,
        "request_id": str(uuid4()),
        "startTime": "2027-01-02 09:00:00.5",
        "cache_hit": "None",
        "messages": "{}",
        "response": "{}",
        "metadata": json.dumps({"usage_object": USAGE}),
        "proxy_server_request": json.dumps(request or {}),
        **fields,
    }


@pytest.fixture
def log(tmp_path):
    return lambda *records: write(tmp_path / "gateway.jsonl", records)


def test_a_claude_call_in_openai_shape_has_claudes_cache(log):
    replay = replay_logs([log(payload())])
    [record] = replay.records
    assert (record.prompt.api, record.model.cache, record.prompt.tools_end) == ("chat", "anthropic", 1)
    assert bills(replay) == [BILL]


def test_a_spend_row_has_usage_and_time_but_no_prompt(log):
    older = row(metadata=json.dumps({"additional_usage_values": DETAILS}))
    replay = replay_logs([log(row(), older)])
    assert bills(replay) == [BILL, BILL]
    assert {(record.prompt, record.time) for record in replay.records} == {(None, 1798880400.5)}


def test_made_up_sessions_do_not_part_stored_prompts(log):
    request = {"model": "alias", "messages": MESSAGES, "metadata": {"headers": {"cookie": "SECRET"}}}
    path = log(row(request, session_id="a"), row(request, session_id="b"))
    assert [event["parent"] for event in events(path)] == [None, 0]
    assert set(calls_in(path)[0].body) == {"model", "messages"}


@pytest.mark.parametrize(
    "content",
    ["redacted-by-litellm", "default-message-value", "a... (litellm_truncated skipped 90 chars) ...b"],
)
def test_placeholders_are_not_a_prompt(log, content):
    messages = [{"role": "user", "content": content}]
    redacted = payload(messages=messages, response={"text": content}, metadata={"usage_object": USAGE})
    replay = replay_logs([log(redacted, row({"messages": messages}))])
    assert [record.prompt for record in replay.records] == [None, None]
    assert bills(replay) == [BILL, BILL]


def test_a_prompt_may_speak_of_a_placeholder(log):
    assert calls_in(log(payload(messages=[{"role": "user", "content": 'Why "redacted-by-litellm"?'}])))[0].body


def test_the_latest_turn_alone_is_not_a_prompt(log):
    request = {"model": "m", "messages": MESSAGES[1:]}
    assert [call.body is None for call in calls_in(log(row(request), row(request, prompt_tokens=9)))] == [True, False]


def test_only_calls_to_a_provider_for_text_count(log):
    others = [payload(cache_hit=True), row(cache_hit="True"), payload(call_type="aembedding")]
    assert len(calls_in(log(*others, payload(cache_hit=False), row(call_type="atext_completion")))) == 2


def test_failed_calls_keep_their_status_and_have_no_bill(log):
    failure = {"status": "failure", "prompt_tokens": 0, "completion_tokens": 0, "response": None}
    error = {"error_information": {"error_code": "429"}}
    path = log(payload(**failure, **error), row(**failure, metadata=json.dumps(error)), payload(**failure))
    assert [(call.status, call.usage) for call in calls_in(path)] == [(429, None), (429, None), (500, None)]


def test_the_call_type_gives_the_api_and_the_provider_gives_the_host(log):
    native = payload(call_type="anthropic_messages", model_parameters={}, custom_llm_provider="bedrock")
    responses = payload(call_type="aresponses", model="prod", model_group="gpt-5", messages="Hi", model_parameters={})
    first, second = replay_logs([log(native, responses)]).records
    assert (first.prompt.api, first.prompt.system_end, first.model.merges_tool_blocks) == ("anthropic", 1, False)
    assert (second.prompt.api, second.model.name) == ("responses", "gpt-5")


def test_a_call_logged_twice_counts_once(log):
    path = log(payload(id="a"), payload(id="a"), payload(id="a", startTime=1798880401), payload(id="b"))
    assert len(events(path)) == 3


def test_damage_does_not_stop_the_rest(log):
    replay = replay_logs([log(payload(), {"other": 1}, row(proxy_server_request='{"messages": ['), payload())])
    assert (len(replay.records), [error.line for error in replay.damage]) == (2, [2, 3])


def test_public_logs(corpus):
    folder = corpus / "logs/litellm"
    assert bills(replay_logs([folder / "generated-anthropic.jsonl"])) == [(5003, 0, 5000, 4), (5043, 5000, 40, 4)]
    for name in ("spend-log-row.json", "standard-payload.json"):
        assert bills(replay_logs([folder / name])) == [(10, 0, 0, 20)]
