"""A request as a generateContent body. The model is in the URL, there are no markers, and every tool is declared."""

from base64 import urlsafe_b64decode

from cache_harness.core.messages import Json, Message, Part, Request, Text, Tool, ToolCall
from cache_harness.core.models import Model
from cache_harness.providers.assembly import without
from cache_harness.providers.gemini.spelling import snake_case, spelled
from cache_harness.providers.rendering import NOTHING_SAID, copied


def render(request: Request, model: Model) -> Json:
    body: Json = {"generationConfig": {"maxOutputTokens": request.max_output_tokens}}
    body |= {"cachedContent": request.handle} if request.handle else _preamble(request)
    held = request.handle_messages if request.handle else 0
    return {**body, "contents": [render_content(message) for message in request.messages[held:]]}


def cache_object(request: Request, message_count: int, ttl_seconds: float) -> Json:
    """The body that creates a handle on the tools, the system text and the first `message_count` messages."""
    model = request.model if "/" in request.model else f"models/{request.model}"
    body = {"model": model, "ttl": f"{ttl_seconds:.0f}s", **_preamble(request)}
    contents = [render_content(message) for message in request.messages[:message_count]]
    return {**body, "contents": contents} if contents else body


def sdk_arguments(body: Json, model_name: str) -> Json:
    config = {**body.get("generationConfig", {}), **without(body, "generationConfig", "contents")}
    return {"model": model_name, "contents": _sdk_contents(body["contents"]), "config": _sdk_config(config)}


def cache_object_arguments(body: Json) -> Json:
    """A `cache_object` as keyword arguments for the SDK's `caches.create`."""
    config = _sdk_config(without(body, "model"))
    if "contents" in config:
        config["contents"] = _sdk_contents(config["contents"])
    return {"model": body["model"].removeprefix("models/"), "config": config}


def render_content(message: Message) -> Json:
    parts = copied(list(message.native)) if message.native else [_part(part) for part in message.parts]
    return {"role": "model" if message.role == "assistant" else "user", "parts": parts or [{"text": NOTHING_SAID}]}


def _sdk_config(config: Json) -> Json:
    return {snake_case(name): value for name, value in config.items()}


def _sdk_contents(contents: list[Json]) -> list[Json]:
    """The SDK holds a signature as bytes."""
    contents = copied(contents)
    for part in (part for content in contents for part in content["parts"]):
        if (key := spelled("thoughtSignature", part)) in part:
            part[key] = urlsafe_b64decode(part[key])  # takes either alphabet
    return contents


def _preamble(request: Request) -> Json:
    fields: Json = {}
    if request.tools:
        fields["tools"] = [{"functionDeclarations": [_declaration(tool) for tool in request.tools]}]
    if request.system:
        fields["systemInstruction"] = {"parts": [{"text": text} for text in request.system]}
    return fields


def _declaration(tool: Tool) -> Json:
    return {"name": tool.name, "description": tool.description, "parametersJsonSchema": copied(tool.schema)}


def _part(part: Part) -> Json:
    if isinstance(part, Text):
        return {"text": part.text}
    if isinstance(part, ToolCall):
        return {"functionCall": {**_identity(part.id, part.name), "args": copied(part.arguments)}}
    response = {"error" if part.is_error else "output": part.text}
    return {"functionResponse": {**_identity(part.call_id, part.name), "response": response}}


def _identity(call_id: str, name: str) -> Json:
    """A call that came with no id goes by its name, and is answered without one."""
    return {"name": name} if call_id == name else {"id": call_id, "name": name}
