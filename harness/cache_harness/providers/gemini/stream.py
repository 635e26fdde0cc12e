"""streamGenerateContent streams, read and written."""

from collections.abc import Sequence

from cache_harness.core.messages import Json
from cache_harness.providers.assembly import without
from cache_harness.providers.merging import merged, stated
from cache_harness.providers.serving import data_events


def merge_stream(events: Sequence[Json]) -> Json:
    return merged(events, _merge)


def _merge(response: Json, chunk: Json) -> None:
    """Each `usageMetadata` replaces the one before it, unless it has no counts."""
    if not chunk.keys() & {"candidates", "usageMetadata", "promptFeedback"}:
        return
    response |= stated(without(chunk, "candidates", "usageMetadata"))
    if "promptTokenCount" in (chunk.get("usageMetadata") or {}):
        response["usageMetadata"] = chunk["usageMetadata"]
    for piece in chunk.get("candidates") or []:
        candidates = response.setdefault("candidates", [])
        candidate = next((each for each in candidates if each.get("index", 0) == piece.get("index", 0)), None)
        if candidate is None:
            candidate = {"content": {"role": "model", "parts": []}}
            candidates.append(candidate)
        candidate |= stated(without(piece, "content"))
        for part in (piece.get("content") or {}).get("parts") or []:
            _add_part(candidate["content"]["parts"], part)


def _add_part(parts: list[Json], part: Json) -> None:
    """Text runs on until a signature closes it."""
    last = parts[-1] if parts else {}
    is_same_text = "text" in last and "text" in part and last.get("thought") == part.get("thought")
    if is_same_text and "thoughtSignature" not in last:
        parts[-1] = {**last, **part, "text": last["text"] + part["text"]}
    else:
        parts.append(dict(part))


def render_stream(response: Json, asks_for_usage: bool) -> list[bytes]:
    """A chunk has the shape of a whole response, and a short reply comes in one."""
    return data_events([response])
