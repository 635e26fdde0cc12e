"""A generateContent or cachedContents body as the cache sees it."""

from functools import partial
from typing import Any

from cache_harness.core.call import Body, Call
from cache_harness.core.errors import UserError
from cache_harness.core.messages import Json
from cache_harness.core.models import Model
from cache_harness.core.prompt import Block, Prompt, Role
from cache_harness.providers.assembly import is_array, leading, without
from cache_harness.providers.blocks import BlockMaker
from cache_harness.providers.gemini.handles import read_handle
from cache_harness.providers.gemini.spelling import camel_keys, get, spelled
from cache_harness.providers.media import media_block, medium_of
from cache_harness.providers.tool_text import spaced_json

_ROLES: dict[str, Role] = {"model": "assistant", "assistant": "assistant", "system": "system"}


def recognises(body: Body) -> bool:
    return "contents" in body


def parse(body: Body, call: Call, model: Model, maker: BlockMaker) -> Prompt:
    if wrapper := next((name for name in ("config", "request") if name in body), None):
        fix = "Log the body that is sent to generateContent, or record it with `cache-harness run --cache observe`."
        raise UserError(f"part of this prompt is inside `{wrapper}`, which generateContent does not take", fix=fix)
    tools = maker.field("tools", body.get("tools"), _tools)
    system_name = spelled("systemInstruction", body)
    system = maker.field(system_name, body.get(system_name), partial(_lone_content, system_name, "system"))
    if is_array(body.get("contents")):
        history = maker.messages("contents", body["contents"], _content)
    else:
        history = list(maker.field("contents", body.get("contents"), partial(_lone_content, "contents", "user")))
    handle = read_handle(body, call)
    generates = handle is None or handle.action == "use"
    return Prompt(
        api="gemini",
        model=model,
        blocks=(*tools, *system, *history),
        tools_end=len(tools),
        system_end=len(tools) + len(system) + leading(history, "system"),
        hidden_tokens=model.tool_prompt_tokens if tools else 0,
        closing_tokens=maker.tokenizer.per_call if generates else 0,
        handle=handle,
    )


def listed(path: str, value: Any) -> list[tuple[str, Any]]:
    """Each element with its path. The API takes a lone element in place of a list."""
    if isinstance(value, list):
        return [(f"{path}[{index}]", element) for index, element in enumerate(value)]
    return [] if value is None else [(path, value)]


def _tools(maker: BlockMaker, tools: Any) -> list[Block]:
    blocks = []
    for path, tool in listed("tools", tools):
        key = spelled("functionDeclarations", tool)
        blocks += [_declaration(maker, *placed) for placed in listed(f"{path}.{key}", tool.get(key))]
        for name, options in camel_keys(without(tool, key)).items():
            blocks.append(maker.tool(f"{path}.{spelled(name, tool)}", {"name": name, "options": options}, "parameters"))
    return blocks


def _declaration(maker: BlockMaker, path: str, declaration: Json) -> Block:
    tool = camel_keys(declaration)
    if "parametersJsonSchema" not in tool:
        return maker.tool(path, tool, "parameters")
    key = spelled("parametersJsonSchema", declaration)
    return maker.tool(path, {**without(tool, "parametersJsonSchema"), key: declaration[key]}, key)


def _lone_content(name: str, role: Role, maker: BlockMaker, content: str | Json | None) -> tuple[Block, ...]:
    if isinstance(content, str):
        return maker.as_message(name, [maker.text(name, role, content)])
    return maker.as_message(name, _parts(maker, name, role, content or {}))


def _content(maker: BlockMaker, path: str, content: Json) -> list[Block]:
    return _parts(maker, path, _ROLES.get(content.get("role", ""), "user"), content)


def _parts(maker: BlockMaker, path: str, role: Role, content: Json) -> list[Block]:
    blocks = []
    for place, part in listed(f"{path}.parts", content.get("parts")):
        if without(camel_keys(part), "thought", "thoughtSignature"):
            blocks.append(_part(maker, place, role, part))
        key = spelled("thoughtSignature", part)
        if part.get(key):
            blocks.append(maker.sealed_thinking(f"{place}.{key}", [("", part[key])], len(part[key])))
    return blocks


def _part(maker: BlockMaker, path: str, role: Role, part: Json) -> Block:
    if (text := part.get("text")) is not None:
        if part.get("thought"):
            return maker.block(path, role, "thinking", [(".text", text)], text)
        return maker.text(path, role, text, ".text")
    if call := get(part, "functionCall"):
        leaf = f".{spelled('functionCall', part)}.args"
        return maker.tool_call(path, call.get("id") or call["name"], call["name"], call.get("args") or {}, leaf)
    if result := get(part, "functionResponse"):
        key = spelled("functionResponse", part)
        said = maker.text(path, "tool", spaced_json(result.get("response") or {}))
        parts = [said, *_parts(maker, f"{path}.{key}", "tool", result)]
        return maker.tool_result(path, result.get("id") or result["name"], parts, f".{key}.response")
    if media := get(part, "inlineData") or get(part, "fileData"):
        medium = medium_of(get(media, "mimeType") or "")
        return media_block(maker, path, role, medium, camel_keys(media), media.get("data"))
    return maker.other(path, role, without(camel_keys(part), "thought", "thoughtSignature"))
