"""One turn of a pydantic-ai agent. Usage: pydantic_ai_agent.py MODEL PROMPT"""

import sys
from pathlib import Path

from pydantic_ai import Agent, ModelMessagesTypeAdapter
from pydantic_ai.capabilities import Caching, Capability
from pydantic_ai.mcp import MCPToolset

HISTORY = Path("history.json")


def read_file(path: str) -> str:
    """Read a file of the project."""
    return Path(path).read_text(encoding="utf-8")


def tag_release(version: str) -> str:
    """Tag the current commit as a release."""
    return f"Tagged v{version}."


def main(model: str, prompt: str) -> None:
    skill = Capability(
        id="cut-release",
        description="Prepare, stage and verify a release.",
        instructions=read_file("skills/cut-release/SKILL.md"),
        tools=[tag_release],
        defer_loading=True,
    )
    agent = Agent(
        model,
        instructions=read_file("AGENTS.md"),
        tools=[read_file],
        toolsets=[MCPToolset(Path(__file__).with_name("tracker_server.py"))],
        capabilities=[Caching(), skill],
        retries=0,  # a tool that fails ends the run
    )
    history = ModelMessagesTypeAdapter.validate_json(HISTORY.read_bytes()) if HISTORY.exists() else None
    result = agent.run_sync(prompt, message_history=history)
    HISTORY.write_bytes(result.all_messages_json())
    print(result.output)


if __name__ == "__main__":
    main(*sys.argv[1:])
