"""The requests that the probe refuses in every mode."""

import re

from starlette.requests import Request
from starlette.responses import JSONResponse, Response

_LOOPBACK = r"(?:127\.0\.0\.1|localhost|\[::1\])(?::\d+)?"
_LOOPBACK_HOST = re.compile(_LOOPBACK, re.I)
_LOOPBACK_ORIGIN = re.compile(rf"https?://{_LOOPBACK}", re.I)
_PARENT_SEGMENT = re.compile(r"[/\\]\.\.(?:[/\\;]|$)")


def refusal(request: Request) -> Response | None:
    """A web page can reach loopback too: by a name that its author points there, or from its own origin."""
    headers, target = request.headers, target_of(request)
    if not _LOOPBACK_HOST.fullmatch(headers.get("host", "")):
        return error_response(403, "the Host header must name loopback")
    if not all(map(_LOOPBACK_ORIGIN.fullmatch, headers.getlist("origin"))):
        return error_response(403, "requests from another origin are refused")
    if not target.startswith("/") or target.startswith("//") or _PARENT_SEGMENT.search(request.scope["path"]):
        return error_response(400, "the target must be a plain path, with no host and no '..'")
    if "websocket" in headers.get("upgrade", "").lower():
        return error_response(426, "WebSocket is not served; use HTTP")  # Codex falls back at once on this status
    return None


def target_of(request: Request) -> str:
    """The path and query as they were sent."""
    path: bytes = request.scope["raw_path"]
    query: bytes = request.scope["query_string"]
    return (path + b"?" + query if query else path).decode("latin-1")


def error_response(status: int, message: str) -> Response:
    """In a shape that every provider's SDK can show. `message` must not quote the request."""
    error = {"type": "probe_error", "code": status, "message": f"cache-harness: {message}"}
    return JSONResponse({"type": "error", "error": error}, status)
