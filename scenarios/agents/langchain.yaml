# yaml-language-server: $schema=../schema.json
description: Does a LangChain agent keep its cache across tools, MCP, a skill and a checkpoint?
workspace: ../workspace
agent:
  name: langchain
  version: 1.7.1
  install: {pip: ["langchain[mcp]==1.7.1", langchain-anthropic==1.9.3, langgraph-checkpoint-sqlite==3.2.0]}
  env: {LANGSMITH_TRACING: "false"}
steps:
  - run: [python, "{here}/programs/langchain_agent.py", "anthropic:claude-sonnet-5-6", "Is STK-142 fixed?"]
  - call: get_issue
    arguments: {key: STK-142}
  - call: read_file
    arguments: {path: src/stockroom/reservations.py}
  - say: Not yet. A retry still reserves twice.

  - run: [python, "{here}/programs/langchain_agent.py", "anthropic:claude-sonnet-5-6", Plan a release without it.]
  - call: load_skill
    arguments: {name: cut-release}
  - say: Stage it, and then tag it.
checks: {prefix_stable: true, cache_reads: 1.0, calls_paired: true}
