"""The simulated provider's register of Gemini's `cachedContents` objects."""

from datetime import UTC, datetime

from cache_harness.core.call import Body, field
from cache_harness.core.messages import Json
from cache_harness.core.prompt import Handle
from cache_harness.providers.gemini.spelling import spelled
from cache_harness.providers.serving import RefusedError

_LATEST_TIME = datetime(9999, 1, 1, tzinfo=UTC).timestamp()
_HELD_FIELDS = ("systemInstruction", "tools", "toolConfig")


class CachedContents:
    def __init__(self) -> None:
        self._objects: dict[str, tuple[float, Json]] = {}  # each with the time at which it expires

    def alive(self, now: float) -> list[Json]:
        return [resource for expires, resource in self._objects.values() if now <= expires]

    def get(self, name: str, now: float) -> Json:
        expires, resource = self._objects.get(name, (now, None))
        if resource is None or expires < now:
            raise RefusedError("CachedContent not found (or permission denied)", 403)
        return resource

    def delete(self, name: str, now: float) -> None:
        self.get(name, now)
        del self._objects[name]

    def check(self, handle: Handle, body: Body, now: float) -> None:
        if handle.action != "create":
            self.get(handle.name, now)
        if handle.action == "use" and any(field(body, spelled(name, body)) for name in _HELD_FIELDS):
            request = "GenerateContent request setting system_instruction, tools or tool_config"
            raise RefusedError(f"CachedContent can not be used with {request}.")

    def put(self, handle: Handle, body: Body, tokens: int, now: float) -> Json:
        """Create or renew an object, and describe it."""
        if handle.action == "create":
            resource = {
                "name": handle.name,
                "model": field(body, "model"),
                "displayName": field(body, spelled("displayName", body), ""),
                "createTime": _timestamp(now),
                "usageMetadata": {"totalTokenCount": tokens},
            }
        else:
            resource = self.get(handle.name, now)
        expires = now + (handle.ttl_seconds or 0)
        resource = {**resource, "updateTime": _timestamp(now), "expireTime": _timestamp(expires)}
        self._objects[handle.name] = expires, resource
        return resource


def _timestamp(time: float) -> str:
    return datetime.fromtimestamp(min(_LATEST_TIME, time), UTC).isoformat().replace("+00:00", "Z")
