"""A Chat Completions body as the cache sees it."""

import re

from cache_harness.core.call import Body, Call, field
from cache_harness.core.messages import Json
from cache_harness.core.models import Model, canonical_name, family_of
from cache_harness.core.prompt import Block, Prompt
from cache_harness.providers.assembly import empty_old_thinking, leading, mark_last, without
from cache_harness.providers.blocks import BlockMaker
from cache_harness.providers.claude import Options, claude_prompt, read_options
from cache_harness.providers.openai_shared import ROLES, content_blocks, gateway_marker, openai_prompt

_OWN_FIELDS = frozenset({"max_completion_tokens", "response_format", "reasoning_effort", "stream_options", "functions"})
_MESSAGES_FIELDS = frozenset({"system", "anthropic_version", "stop_sequences"})
_FIRST_ROLE = re.compile(rb'"role"\s*:\s*"(\w+)"')
_TELLTALE = re.compile(
    rb'"(?:(?P<chat>function"\s*:\s*\{|tool_calls"|tool_call_id"|image_url")'
    rb'|input_schema"|tool_use"|tool_use_id"|media_type")'
)
# Where servers put the reasoning that is sent back. Some send the same text under two names.
REASONING_FIELDS = ("reasoning_content", "reasoning", "reasoning_details", "thinking_blocks")


def recognises(body: Body) -> bool:
    """A body that Messages would take as well goes by its model's name."""
    if "messages" not in body or not _MESSAGES_FIELDS.isdisjoint(body):
        return False
    if found := _TELLTALE.search(body.get("tools", b"")):
        return found["chat"] is not None
    first_role = _FIRST_ROLE.search(body["messages"])
    if not _OWN_FIELDS.isdisjoint(body) or (first_role and first_role[1] in (b"system", b"developer")):
        return True
    if found := _TELLTALE.search(body["messages"]):
        return found["chat"] is not None
    return family_of(canonical_name(str(field(body, "model", "")))) != "claude"


def parse(body: Body, call: Call, model: Model, maker: BlockMaker) -> Prompt:
    tools = maker.field("tools", body.get("tools"), _tools)
    if "functions" in body:
        tools = [*tools, *maker.field("functions", body["functions"], _functions)]
    messages = maker.messages("messages", body["messages"], _message)
    if model.cache == "anthropic":
        return claude_prompt("chat", model, maker, tools, (), messages, _claude_options(body))
    if not tools:  # with tools, DeepSeek keeps it
        empty_old_thinking(messages)
    values = {name: field(body, name) for name in ("response_format", "verbosity", "reasoning_effort")}
    system_end = len(tools) + leading(messages, "system")
    return openai_prompt("chat", body, model, maker, (*tools, *messages), len(tools), system_end, values)


def _claude_options(body: Body) -> Options:
    """The fields that gateways turn into Claude's own settings."""
    options, choice = read_options(body), field(body, "tool_choice", "auto")
    output_format = field(body, "response_format")
    options.before_system["response_format"] = None if output_format == {"type": "text"} else output_format
    options.before_messages |= {
        "tool_choice": None if choice == "auto" else choice,
        "parallel_tool_calls": None if field(body, "parallel_tool_calls", True) else False,
        **{name: field(body, name) for name in ("reasoning", "reasoning_effort", "verbosity")},
    }
    options.forces_tool = choice not in ("auto", "none")
    return options


def _tools(maker: BlockMaker, tools: list[Json] | None) -> list[Block]:
    return [_tool(maker, f"tools[{index}]", tool) for index, tool in enumerate(tools or [])]


def _tool(maker: BlockMaker, path: str, tool: Json) -> Block:
    kind, markers = tool.get("type") or "function", gateway_marker(maker, path, tool)
    if kind not in tool:
        return maker.tool(path, without(tool, "cache_control"), "parameters", markers=markers)
    markers = markers or gateway_marker(maker, f"{path}.{kind}", tool[kind])
    return maker.tool(path, without(tool[kind], "cache_control"), "parameters", f".{kind}", markers)


def _functions(maker: BlockMaker, functions: list[Json] | None) -> list[Block]:
    return [maker.tool(f"functions[{index}]", tool, "parameters") for index, tool in enumerate(functions or [])]


def _message(maker: BlockMaker, path: str, message: Json) -> list[Block]:
    role = ROLES[message["role"]]
    blocks = content_blocks(maker, f"{path}.content", role, message.get("content") or [])
    if role == "tool":
        blocks = [maker.tool_result(path, message.get("tool_call_id") or message.get("name") or "", blocks, ".content")]
    elif role == "assistant":
        blocks = [*_reasoning(maker, path, message), *blocks, *_calls(maker, path, message)]
        blocks += [maker.other(f"{path}.{k}", role, {k: message[k]}) for k in ("refusal", "audio") if message.get(k)]
    if role != "tool" and message.get("name"):
        blocks.insert(0, maker.text(f"{path}.name", role, message["name"]))
    blocks = blocks or [maker.text(f"{path}.content", role, "")]
    if not blocks[-1].markers:  # a gateway moves a message's marker to its last block
        mark_last(blocks, gateway_marker(maker, path, message))
    return blocks


def _reasoning(maker: BlockMaker, path: str, message: Json) -> list[Block]:
    sent = {key: message[key] for key in REASONING_FIELDS if message.get(key)}
    if not sent:
        return []
    key, first = next(iter(sent.items()))
    if not isinstance(first, str):
        first = "".join(part.get("text") or part.get("thinking") or "" for part in first)
    return [maker.block(f"{path}.{key}", "assistant", "thinking", [("", sent)], first)]


def _calls(maker: BlockMaker, path: str, message: Json) -> list[Block]:
    blocks = []
    for index, call in enumerate(message.get("tool_calls") or []):
        place = f"{path}.tool_calls[{index}]"
        if signature := call.get("extra_content"):  # Gemini's thought signature
            blocks.append(maker.block(f"{place}.extra_content", "assistant", "thinking", [("", signature)], ""))
        blocks.append(_call(maker, place, call))
    if old := message.get("function_call"):
        blocks.append(
            maker.tool_call(f"{path}.function_call", old["name"], old["name"], old["arguments"], ".arguments")
        )
    return blocks


def _call(maker: BlockMaker, path: str, call: Json) -> Block:
    kind, key = ("custom", "input") if call.get("custom") else ("function", "arguments")
    markers = gateway_marker(maker, path, call)
    if kind not in call:
        return maker.other(path, "assistant", without(call, "cache_control"), markers)
    name, arguments = call[kind]["name"], call[kind].get(key) or ""
    return maker.tool_call(path, call.get("id") or "", name, arguments, f".{kind}.{key}", markers)
