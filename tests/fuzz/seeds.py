"""Good inputs to start from: one short conversation on each wire API, as each kind of log would keep it."""

import functools
import json
from pathlib import Path

import msgspec

import made_logs
import probe_logs
import wire
from cache_harness.core.messages import Breakpoint, Message, Request, Text, Tool, ToolCall, ToolResult
from cache_harness.core.usage import Usage
from cache_harness.logs.writing import encode_call
from cache_harness.providers.registry import PROVIDERS

ROOT = Path(__file__).parents[2]

_TOOLS = (Tool("read", "Read a file.", wire.tool("read")["input_schema"]), Tool("ship", "Ship.", {}, deferred=True))
_REPLY = Message("assistant", (Text("Looking."), ToolCall("c1", "read", {"path": "é.py"})))
_HISTORY = (Message("user", (Text("Why?"),)), _REPLY, Message("user", (ToolResult("c1", "read", "pass"),)))
_PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNkYPhfDwAChwGA60e6kgAAAABJRU5ErkJggg=="
_PICTURES = {
    "anthropic": {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": _PNG}},
    "bedrock": {"image": {"format": "png", "source": {"bytes": _PNG}}},
    "openai": {"type": "input_image", "image_url": f"data:image/png;base64,{_PNG}", "detail": "low"},
    "openai-chat": {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{_PNG}"}},
    "gemini": {"inlineData": {"mimeType": "image/png", "data": _PNG}},
}
_SCHEMA = {"type": "object", "properties": {"a": {"type": "array", "items": {"enum": [1]}}}, "required": ["a"]}
_OPTIONS = {
    "anthropic": {"tool_choice": {"type": "any"}, "thinking": {"type": "enabled", "budget_tokens": 1024}},
    "bedrock": {"additionalModelRequestFields": {"thinking": {"type": "enabled"}}},
    "openai": {"text": {"format": {"type": "json_schema", "schema": _SCHEMA}}, "prompt_cache_key": "k"},
    "openai-chat": {"response_format": {"type": "json_schema", "json_schema": {"name": "a", "schema": _SCHEMA}}},
    "gemini": {"generationConfig": {"responseSchema": _SCHEMA}, "toolConfig": {"functionCallingConfig": {}}},
    "vllm": {"cache_salt": "s", "stream": True, "stream_options": {"include_usage": True}},
}


@functools.cache
def conversations():
    """Lists of call-log lines."""
    talks = [[_line(provider, turn) for turn in range(3)] for provider in PROVIDERS.values()]
    chained = _line(PROVIDERS["openai"], 1)
    chained["request"] |= {"previous_response_id": "r0", "input": "And then?"}
    handles = [json.loads(encode_call(call)) for call in probe_logs.handle_calls()]
    return [*talks, [_line(PROVIDERS["openai"], 0), chained], handles]


def call_logs():
    unbilled = [[{"request": line["request"]} for line in talk] for talk in conversations()[:-1]]
    rounds = [{"type": "compaction", "model": "claude-opus-5", **made_logs.usage(9000)}, made_logs.usage(3)]
    usage = made_logs.usage(3, written=2000) | {"iterations": rounds, "server_tool_use": {"web_search_requests": 1}}
    with_extras = [
        {"request": line["request"] | {"extra_body": {"speed": "fast"}}, "usage": usage} for line in unbilled[0]
    ]
    return [*conversations(), *unbilled, with_extras]


def streamed_call_logs():
    """The response is the text that was received."""
    return [
        [line | {"response": stream} for line in talk[:2]]
        for provider, talk in zip(PROVIDERS.values(), conversations(), strict=False)
        if (stream := _stream(provider, talk[0]["response"]))
    ]


def streams():
    """Lists of events."""
    texts = [talk[0]["response"] for talk in streamed_call_logs()]
    converse = [
        {"messageStart": {"role": "assistant"}},
        {"contentBlockStart": {"contentBlockIndex": 0, "start": {"toolUse": {"toolUseId": "t", "name": "read"}}}},
        {"contentBlockDelta": {"contentBlockIndex": 0, "delta": {"toolUse": {"input": "{}"}}}},
        {"contentBlockDelta": {"contentBlockIndex": 1, "delta": {"text": "Hi"}}},
        {"metadata": {"usage": {"inputTokens": 3, "outputTokens": 1}}},
    ]
    return [converse, *([json.loads(line[5:]) for line in text.split("\n") if "data: {" in line] for text in texts)]


def json_lines(file):
    return [json.loads(line) for line in (ROOT / file).read_text().splitlines()]


def _line(provider, turn):
    """The last turn has a clock in its system prompt, so there is a miss to explain."""
    model, api = provider.model(), provider.api
    system = ("It is 10:00:00. " * (turn == 2) + wire.SYSTEM,)
    history = _HISTORY[: 3 if turn else 1]
    breakpoints = (Breakpoint("system", 0, True), Breakpoint("messages", len(history) - 1))
    body = api.render(Request(provider.default_model, _TOOLS, system, history, breakpoints=breakpoints), model)
    body = msgspec.json.decode(msgspec.json.encode(body)) | _OPTIONS[provider.name]
    if picture := _PICTURES.get(provider.name):
        key = next(key for key in ("messages", "input", "contents") if key in body)
        body[key].append({"role": "user", "parts" if key == "contents" else "content": [picture]})
    usage = Usage(input_tokens=1700, cache_read_tokens=1536 * (turn == 1), output_tokens=9)
    billed = api.serving.render_usage(usage) if api.serving else {"usage": {"inputTokens": 1700, "outputTokens": 9}}
    return {
        "ts": f"2027-01-04T09:0{turn}:00Z",
        "url": provider.url(provider.default_model),
        "session": "s",
        "status": 200,
        "headers": {"anthropic-beta": "a,b"},
        "request": body,
        "response": api.render_reply(_REPLY, provider.default_model, f"r{turn}") | billed,
    }


def _stream(provider, response):
    return provider.api.serving and b"".join(provider.api.serving.render_stream(response, True)).decode()


def hars():
    def entry(line):
        response = line.get("response", {})
        content = {"mimeType": "application/json", "text": _text(response)}
        return {
            "startedDateTime": line["ts"],
            "time": 900,
            "timings": {"send": 1, "wait": 400, "receive": 499},
            "request": {
                "method": "POST",
                "url": line["url"],
                "headers": [{"name": "session-id", "value": "s"}],
                "postData": {"mimeType": "application/json", "text": _text(line["request"])},
            },
            "response": {"status": 200, "headers": [{"name": "date", "value": line["ts"]}], "content": content},
        }

    talks = [*conversations(), *streamed_call_logs()]
    return [{"log": {"version": "1.2", "entries": list(map(entry, talk))}} for talk in talks]


def cassettes():
    def interaction(line, is_parsed):
        request, response = line["request"], line.get("response", {})
        sent = {"parsed_body": request} if is_parsed else {"body": _text(request)}
        received = {"parsed_body": response} if is_parsed else {"body": {"string": _text(response)}}
        headers = {"content-type": ["application/json"], "date": ["Mon, 04 Jan 2027 09:00:00 GMT"]}
        return {
            "request": {"method": "POST", "uri": line["url"], "headers": {"session-id": ["s"]}, **sent},
            "response": {"status": {"code": 200, "message": "OK"}, "headers": headers, **received},
        }

    talks = [(talk[:2], True) for talk in conversations()] + [(talk, False) for talk in streamed_call_logs()]
    return [{"interactions": [interaction(line, parsed) for line in talk], "version": 1} for talk, parsed in talks]


def litellm_logs():
    """Callback payloads and spend-log rows, for each shape of request that a caller may use."""
    kinds = {0: "anthropic_messages", 2: "aresponses", 3: "acompletion"}
    logs = []
    for index, kind in kinds.items():
        payloads, rows = [], []
        for line in conversations()[index]:
            body, response = line["request"], line["response"]
            shared = {"call_type": kind, "model": body["model"], "startTime": line["ts"], "prompt_tokens": 1700}
            shared |= {"custom_llm_provider": "openai", "status": "success", "session_id": "s", "cache_hit": None}
            history, parameters = body.get("messages", body.get("input")), {"tools": body["tools"]}
            payloads.append(shared | {"messages": history, "model_parameters": parameters, "response": response})
            metadata = {"usage_object": response["usage"], "error_information": {"error_code": "429"}}
            rows.append(shared | {"request_id": "r", "proxy_server_request": _text(body), "metadata": _text(metadata)})
        logs += [payloads, rows]
    return logs


def claude_code_logs():
    def reply(number, read, written, **fields):
        counts = made_logs.usage(3, read, written, 50) | {"cache_creation": {"ephemeral_1h_input_tokens": written}}
        rounds = {"iterations": [{"type": "compaction", **made_logs.usage(9, output=1)}], "speed": "standard"}
        message = {"id": f"m{number}", "model": "claude-sonnet-5", "usage": counts | rounds}
        message["diagnostics"] = {"cache_miss_reason": {"type": "tools_changed"}}
        return {"type": "assistant", "timestamp": f"2027-01-04T09:0{number}:00Z", "message": message, **fields}

    lines = [
        {"type": "attachment", "attachment": {"type": "prompt_snapshot", "systemPrompt": ["a"], "tools": ["b"]}},
        *(reply(0, 0, 9000, effort="high"), reply(1, 9000, 500), reply(1, 9000, 500), reply(2, 0, 9900)),
        {"type": "system", "subtype": "compact_boundary"},
        *(reply(3, 0, 4000), reply(4, 0, 5000, isSidechain=True, uuid="u", parentUuid="p", agentId="a")),
    ]
    return [[line | {"sessionId": "s"} for line in lines]]


def codex_logs():
    def counts(calls, read):
        return {"input_tokens": 9000 * calls, "cached_input_tokens": read, "output_tokens": 40 * calls}

    def token_count(calls, read):
        info = {"last_token_usage": counts(1, read), "total_token_usage": counts(calls, read)}
        return "event_msg", {"type": "token_count", "info": info}

    lines = [
        ("session_meta", {"id": "b", "forked_from_id": "a"}),
        ("turn_context", {"model": "gpt-5.5", "effort": "high"}),
        *(token_count(1, 0), token_count(2, 8960)),
        ("token_usage_record", {"response_id": "r", "usage": counts(1, 8960)}),
        ("event_msg", {"type": "thread_settings_applied", "thread_settings": {"service_tier": "flex"}}),
        *(token_count(3, 0), ("compacted", {}), token_count(4, 0)),
    ]
    return [[{"timestamp": 1_799_053_200 + at, "type": kind, "payload": body} for at, (kind, body) in enumerate(lines)]]


def _text(value):
    return value if isinstance(value, str) else json.dumps(value)
