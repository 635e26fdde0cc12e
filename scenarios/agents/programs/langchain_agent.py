"""One turn of a LangChain agent. Usage: langchain_agent.py MODEL PROMPT"""

import asyncio
import sys
from pathlib import Path

from langchain.agents import create_agent
from langchain.mcp import MCPAdapter
from langchain_anthropic.middleware import AnthropicPromptCachingMiddleware
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver


def read_file(path: str) -> str:
    """Read a file of the project."""
    return Path(path).read_text(encoding="utf-8")


def load_skill(name: str) -> str:
    """Load the procedure for a recurring job, such as cut-release."""
    return read_file(f"skills/{name}/SKILL.md")


async def main(model: str, prompt: str) -> None:
    async with (
        MCPAdapter(Path(__file__).with_name("tracker_server.py")) as tracker,
        AsyncSqliteSaver.from_conn_string("history.db") as history,
    ):
        agent = create_agent(
            model,
            tools=[read_file, load_skill, *await tracker.list_tools()],
            system_prompt=read_file("AGENTS.md"),
            middleware=[AnthropicPromptCachingMiddleware()],
            checkpointer=history,
        )
        state = await agent.ainvoke({"messages": [("user", prompt)]}, {"configurable": {"thread_id": "main"}})
    print(state["messages"][-1].text)


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
