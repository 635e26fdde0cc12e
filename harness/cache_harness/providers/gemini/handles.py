"""The `cachedContents` object that a call creates, renews or uses."""

import re
from datetime import datetime

from cache_harness.core.call import Body, Call, field
from cache_harness.core.errors import UserError
from cache_harness.core.prompt import Handle
from cache_harness.providers.gemini.spelling import spelled

_DEFAULT_TTL_SECONDS = 3600
_URL = re.compile(r"/cachedContents(?:/(?P<id>[^/?]+))?/?(?:\?|$)")


def read_handle(body: Body, call: Call) -> Handle | None:
    found = _URL.search(call.url)
    if found is None:
        used = field(body, spelled("cachedContent", body))
        return Handle("use", _name(used)) if used else None
    expiry = field(body, spelled("expireTime", body))
    ttl_seconds = _ttl_seconds(field(body, "ttl"), expiry, call.time)
    if found["id"]:
        return Handle("renew", _name(found["id"]), ttl_seconds) if expiry or ttl_seconds is not None else None
    name = (call.response or {}).get("name") or call.response_id
    return Handle("create", _name(name) if name else "", _DEFAULT_TTL_SECONDS if ttl_seconds is None else ttl_seconds)


def _name(name: str) -> str:
    """Vertex puts the project and the location in front."""
    return f"cachedContents/{name.rpartition('/')[2]}"


def _ttl_seconds(ttl: object, expiry: object, now: float | None) -> float | None:
    try:
        if ttl is not None:
            return max(0.0, float(str(ttl).removesuffix("s")))
        if expiry is not None and now is not None:
            return max(0.0, datetime.fromisoformat(str(expiry)).timestamp() - now)
    except ValueError:
        fix = 'Write `ttl` like "300s", or `expireTime` like "2027-01-02T09:00:00Z".'
        raise UserError("the lifetime of the cached content cannot be read", fix=fix) from None
    return None
