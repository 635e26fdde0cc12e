"""Turns of one Codex thread through `codex app-server`, since `codex exec` has no plan mode.

Usage: codex_turns.py MODE:PROMPT...
"""

import json
import subprocess
import sys


class AppServer:
    def __init__(self, process: subprocess.Popen) -> None:
        self.process = process

    def send(self, **message: object) -> None:
        print(json.dumps(message), file=self.process.stdin, flush=True)

    def wait_for(self, key: str, value: str) -> dict:
        for message in map(json.loads, self.process.stdout):
            if "error" in message or message.get("method") == "error":
                sys.exit(f"Codex failed: {message}")
            if message.get(key) == value:
                return message
        sys.exit("Codex stopped before it answered.")

    def ask(self, method: str, **params: object) -> dict:
        self.send(id=method, method=method, params=params)
        return self.wait_for("id", method)["result"]


def main(turns: list[str]) -> None:
    with subprocess.Popen(["codex", "app-server"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        codex = AppServer(process)
        codex.ask("initialize", clientInfo={"name": "scenario", "version": "1"}, capabilities={"experimentalApi": True})
        codex.send(method="initialized")
        started = codex.ask("thread/start", approvalPolicy="never")
        for turn in turns:
            mode, prompt = turn.split(":", 1)
            codex.ask(
                "turn/start",
                threadId=started["thread"]["id"],
                input=[{"type": "text", "text": prompt}],
                collaborationMode={"mode": mode, "settings": {"model": started["model"]}},
            )
            codex.wait_for("method", "turn/completed")


if __name__ == "__main__":
    main(sys.argv[1:])
