"""The files that `init` puts in a user's repository."""

import json
from importlib.metadata import distribution
from pathlib import Path
from urllib.parse import urlsplit

from cache_harness.compiler import load_workspace
from cache_harness.core.files import write_atomically

SCENARIO = Path("cache-scenarios/agent.cache.yaml")
WORKFLOW = Path(".github/workflows/cache-harness.yml")

_SIMULATED = """\
# Plays this repository's instructions, skills, memory and MCP tools through the compiler.
# To test your own agent instead, delete this file and run: cache-harness init -- YOUR COMMAND
description: Loads and mode switches keep the cache.
workspace: ..
steps:
  - user: Look around, and tell me what this project does.
{loads}  - say: It is described in its instructions.
  - mode: plan
  - user: Plan a small improvement.
  - say: I would start with a test.
checks:
  prefix_stable: true
  cache_reads: 1.0
"""
_OUTSIDE = """\
# Runs your agent in a scratch copy of this repository, against a simulated provider.
description: The agent keeps its prefix from one request to the next.
workspace: ..
agent:
  name: my-agent
  env: {{}}  # it gets PATH, a scratch HOME, the SDKs' base URLs and dummy keys; add what else it needs
steps:
  - run: {command}
  # The model's replies follow each command. To have it call one of the agent's tools:
  # - call: read_file
  #   arguments: {{path: README.md}}
  - say: Done.
  - run: {command}
  - say: Done again.
checks:
  prefix_stable: true
  # cache_reads: 1.0
"""
_WORKFLOW = """\
name: cache-harness
on: [push, pull_request]
permissions:
  contents: read
jobs:
  bench:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      # Install what your agent needs here too.
      - run: pip install "$SOURCE"
        env:
          SOURCE: {source}
      - run: cache-harness bench {scenarios} --markdown "$GITHUB_STEP_SUMMARY"
"""
_UNKNOWN_SOURCE = "${{ vars.CACHE_HARNESS_SOURCE }}  # set this repository variable to a git URL or a wheel"


def write_starter(root: Path, command: tuple[str, ...]) -> dict[Path, bool]:
    """Whether each file was written. One that exists is left alone."""
    workspace = load_workspace(root)
    kinds = {"skill": workspace.skills, "memory": workspace.memories, "tool": workspace.mcp_tools}
    loads = "".join(f"  - load: {kind}\n" for kind, items in kinds.items() if items)
    texts = {
        SCENARIO: _OUTSIDE.format(command=json.dumps(command)) if command else _SIMULATED.format(loads=loads),
        WORKFLOW: _WORKFLOW.format(source=_installed_from(), scenarios=SCENARIO.parent),
    }
    is_new = {file: not (root / file).exists() for file in texts}
    for file in filter(is_new.__getitem__, texts):
        write_atomically(root / file, texts[file].encode())
    return is_new


def _installed_from() -> str:
    """The git URL and commit of this installation, if it came from one that CI could reach."""
    origin = json.loads(distribution("cache-harness").read_text("direct_url.json") or "{}")
    url = urlsplit(origin.get("url", ""))
    if "vcs_info" not in origin or url.scheme != "https":
        return _UNKNOWN_SOURCE
    return json.dumps(f"git+https://{url.netloc.rpartition('@')[2]}{url.path}@{origin['vcs_info']['commit_id']}")
