"""ConverseStream events, each under its name, as the response that Converse would have given."""

from collections.abc import Sequence

from cache_harness.core.messages import Json
from cache_harness.providers.assembly import without
from cache_harness.providers.merging import append_text, merged
from cache_harness.providers.openai_shared import read_arguments


def merge_stream(events: Sequence[Json]) -> Json:
    response = merged(events, _merge)
    if "output" in response:  # the blocks were kept by index, which may skip a number
        message = response["output"]["message"]
        message["content"] = [_finished(block) for block in message["content"].values() if block]
    return response


def _merge(response: Json, event: Json) -> None:
    for name in event.keys() & {"messageStop", "metadata"}:
        if event[name].keys() & {"stopReason", "usage"}:
            response |= without(event[name], "p", "output")  # `p` is padding
    for name in event.keys() & {"messageStart", "contentBlockStart", "contentBlockDelta"}:
        output = response.setdefault("output", {"message": {"role": "assistant", "content": {}}})
        block = output["message"]["content"].setdefault(event[name].get("contentBlockIndex", 0), {})
        block |= event[name].get("start", {})
        _merge_delta(block, event[name].get("delta", {}))


def _merge_delta(block: Json, delta: Json) -> None:
    if "text" in delta:
        append_text(block, "text", delta["text"])
    if "toolUse" in delta:
        append_text(block["toolUse"], "input", delta["toolUse"]["input"])
    for key, text in delta.get("reasoningContent", {}).items():
        reasoning = block.setdefault("reasoningContent", {})
        append_text(reasoning if key == "redactedContent" else reasoning.setdefault("reasoningText", {}), key, text)


def _finished(block: Json) -> Json:
    use = block.get("toolUse")
    if isinstance(use, dict) and isinstance(text := use.get("input", ""), str):
        use["input"] = read_arguments(text)
    return block
