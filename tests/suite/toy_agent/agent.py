"""A small real agent with one tool and a saved session. Its habits are switched on by arguments."""

import json
import os
import sys
import time
import uuid
from pathlib import Path
from urllib.request import Request, urlopen

MARKER = {"type": "ephemeral"}
TOOLS = [{"name": "touch", "description": "Make a file.", "input_schema": {"type": "object"}}]


def ask(system, messages, **fields):
    body = {"model": "claude-sonnet-5", "max_tokens": 99, "system": system, "messages": messages, **fields}
    headers = {"content-type": "application/json", "x-api-key": os.environ["ANTHROPIC_API_KEY"]}
    with urlopen(Request(os.environ["ANTHROPIC_BASE_URL"] + "/v1/messages", json.dumps(body).encode(), headers)) as r:
        return json.load(r)["content"]


def main(habits):
    session = Path.home() / "session.json"
    messages = json.loads(session.read_text()) if session.exists() else []
    messages.append({"role": "user", "content": "Go on."})
    ask("You are a title generator.", messages[:1])
    system = f"You work in {Path.cwd()}. {Path('AGENTS.md').read_text()} " + "Be careful. " * 600
    while True:
        clock = f"{time.time_ns()} " if "clock" in habits else ""
        content = ask(clock + system, messages, tools=TOOLS, cache_control=MARKER)
        messages.append({"role": "assistant", "content": content})
        if content[0]["type"] != "tool_use" or "gives-up" in habits:
            break
        ask("You are a sub-agent.", [{"role": "user", "content": "Help."}], tools=TOOLS)
        Path(content[0]["input"].get("path", "made")).touch()
        result = f"Made as job {uuid.uuid4()} in {time.process_time():.3f} s. {os.environ.get('PRIVATE', '')}"
        messages.append(
            {"role": "user", "content": [{"type": "tool_result", "tool_use_id": content[0]["id"], "content": result}]}
        )
    session.write_text(json.dumps(messages))
    return "out of luck" if "crashes" in habits else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
