"""A stdio MCP server that offers the workspace's saved tracker tools and answers `get_issue`."""

import json
import sys
from pathlib import Path

ISSUE = "{key} is open: a retried request reserves its units twice."


def answer(method: str, params: dict) -> dict:
    if method == "initialize":
        server = {"name": "tracker", "version": "1.0"}
        capabilities = {"tools": {}}
        return {
            "result": {"protocolVersion": params["protocolVersion"], "capabilities": capabilities, "serverInfo": server}
        }
    if method == "tools/list":
        return {"result": json.loads(Path("mcp/tracker.json").read_bytes())}
    if method == "tools/call" and params["name"] == "get_issue":
        return {"result": {"content": [{"type": "text", "text": ISSUE.format(**params["arguments"])}]}}
    return {"error": {"code": -32601, "message": "This server only lists tools and reads issues."}}


if __name__ == "__main__":
    for request in map(json.loads, sys.stdin):
        if "id" in request:  # a notification has none, and gets no answer
            reply = answer(request["method"], request.get("params", {}))
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
