"""One turn of an openai-agents agent. Usage: openai_agents_agent.py PROMPT"""

import asyncio
import sys
from pathlib import Path

from agents import Agent, Runner, SQLiteSession, function_tool
from agents.mcp import MCPServerStdio


@function_tool(failure_error_function=None)  # a tool that fails ends the run
def read_file(path: str) -> str:
    """Read a file of the project."""
    return Path(path).read_text(encoding="utf-8")


async def main(prompt: str) -> None:
    rules = Path("AGENTS.md").read_text(encoding="utf-8")
    server = {"command": sys.executable, "args": [str(Path(__file__).with_name("tracker_server.py"))]}
    async with MCPServerStdio(server, failure_error_function=None) as tracker:
        planner = Agent("planner", instructions=f"Plan the work, and change nothing.\n\n{rules}", tools=[read_file])
        agent = Agent("engineer", instructions=rules, tools=[read_file], mcp_servers=[tracker], handoffs=[planner])
        result = await Runner.run(agent, prompt, session=SQLiteSession("main", "history.db"))
    print(result.final_output)


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
