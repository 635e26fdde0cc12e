"""A request as a generateContent body. The model is in the URL, there are no markers, and every tool is declared."""

from cache_harness.core.messages import Json, Message, Part, Request, Text, Tool, ToolCall
from cache_harness.core.models import Model


def render(request: Request, model: Model) -> Json:
    body: Json = {"generationConfig": {"maxOutputTokens": request.max_output_tokens}}
    if request.tools:
        body["tools"] = [{"functionDeclarations": [_declaration(tool) for tool in request.tools]}]
    if request.system:
        body["systemInstruction"] = {"parts": [{"text": text} for text in request.system]}
    return {**body, "contents": [render_content(message) for message in request.messages]}


def render_content(message: Message) -> Json:
    parts = list(message.native) or [_part(part) for part in message.parts]
    return {"role": "model" if message.role == "assistant" else "user", "parts": parts}


def _declaration(tool: Tool) -> Json:
    return {"name": tool.name, "description": tool.description, "parametersJsonSchema": tool.schema}


def _part(part: Part) -> Json:
    if isinstance(part, Text):
        return {"text": part.text}
    if isinstance(part, ToolCall):
        return {"functionCall": {**_identity(part.id, part.name), "args": part.arguments}}
    response = {"error" if part.is_error else "output": part.text}
    return {"functionResponse": {**_identity(part.call_id, part.name), "response": response}}


def _identity(call_id: str, name: str) -> Json:
    """A call that came with no id goes by its name, and is answered without one."""
    return {"name": name} if call_id == name else {"id": call_id, "name": name}
