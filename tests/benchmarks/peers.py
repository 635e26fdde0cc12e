"""Times `events` against other tools, as whole processes on the same logs.

Usage: make bench-peers [ARGS="LOG..."]. With no LOG, one of about 200 MB is made in each shape.
"""

import json
import shutil
import subprocess
import sys
import tempfile
from datetime import datetime
from pathlib import Path

from benchmarks.measuring import CACHE_HARNESS, measure, median_of
from traffic import mixed_agents, write_log

UV = Path(__file__).parents[2] / ".tools" / "bin" / "uv"
PEERS = {"promptcachelint": "0.1.0", "prefixguard": "0.2.1"}
ROUNDS = 3

# prefixguard is a library, so this is the least program that feeds it a log.
PREFIXGUARD = """
import json, sys, prefixguard
guard = prefixguard.PrefixGuard()
for line in open(sys.argv[1], "rb"):
    call = json.loads(line)
    body = call["request"]
    guard.observe(body["messages"], system=body.get("system"), tools=body.get("tools"), session=call["session"])
"""


def install(scratch):
    for name, version in PEERS.items():
        subprocess.run([UV, "venv", "-q", "--python", sys.executable, scratch / name], check=True)
        command = [UV, "pip", "install", "-q", "--compile-bytecode", "--python", scratch / name, f"{name}=={version}"]
        subprocess.run(command, check=True)


def for_promptcachelint(log, converted):
    with log.open("rb") as lines, converted.open("w") as out:
        for number, call in enumerate(map(json.loads, lines)):
            record = {
                "id": str(number),
                "provider": "anthropic" if "anthropic" in call["url"] else "openai",
                "at": datetime.fromisoformat(call["ts"]).timestamp() if isinstance(call["ts"], str) else call["ts"],
                "model": call["request"]["model"],
                "body": call["request"],
                "session_id": call["session"],
                "session_explicit": True,
            }
            out.write(json.dumps(record, separators=(",", ":")) + "\n")
    return converted


def without_network():
    """The words that start a command with no network, where this system allows that."""
    unshare = shutil.which("unshare")
    works = unshare and subprocess.run([unshare, "-n", "true"], capture_output=True, check=False).returncode == 0
    return [unshare, "-n"] if works else []


def race(log, scratch):
    converted = for_promptcachelint(log, scratch / "converted.jsonl")
    commands = {
        "cache-harness": [CACHE_HARNESS, "events", log],
        "prefixguard": [scratch / "prefixguard/bin/python", "-c", PREFIXGUARD, log],
        "promptcachelint": [scratch / "promptcachelint/bin/promptcachelint", "report", converted, "--json"],
    }
    options = {"exit_codes": (0, 1), "env": {"HOME": str(scratch)}}
    # Taking turns spreads the machine's noise evenly.
    rounds = [[measure([*without_network(), *each], **options) for each in commands.values()] for _ in range(ROUNDS)]
    medians = list(map(median_of, zip(*rounds, strict=True)))
    print(f"{log.name}, {log.stat().st_size / 1e6:.0f} MB, median of {ROUNDS}; memory is of all a tool's processes")
    for name, run in zip(commands, medians, strict=True):
        print(f"  {name:16} {run.seconds:6.2f} s {run.peak_mib:5.0f} MiB {run.seconds / medians[0].seconds:5.1f}x ours")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        install(scratch)
        made = (write_log(scratch / f"{api}.jsonl", mixed_agents(api), 36, 48) for api in ("anthropic", "chat"))
        for log in list(map(Path, sys.argv[1:])) or made:
            race(log, scratch)
