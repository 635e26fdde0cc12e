# yaml-language-server: $schema=../schema.json
description: Does openai-agents keep its cache across tools, MCP, a stored session and a handoff?
workspace: ../workspace
agent:
  name: openai-agents
  version: 0.30.0
  install: {pip: [openai-agents==0.30.0]}
  env: {OPENAI_AGENTS_DISABLE_TRACING: "1"}
steps:
  - run: [python, "{here}/programs/openai_agents_agent.py", "Is STK-142 fixed?"]
  - call: get_issue
    arguments: {key: STK-142}
  - call: read_file
    arguments: {path: src/stockroom/reservations.py}
  - say: Not yet. A retry still reserves twice.

  - run: [python, "{here}/programs/openai_agents_agent.py", Plan a release without it.]
  - call: read_file
    arguments: {path: skills/cut-release/SKILL.md}
  - call: transfer_to_planner  # a handoff is this framework's mode switch
  - call: read_file
    arguments: {path: src/stockroom/db.py}
  - say: No migration is pending, so stage it and then tag it.
expected_breaks:
  - cause: tools_changed
    path: tools[0]
    count: 1
    reason: A handoff replaces the tools, by design.
  - cause: system_changed
    path: instructions
    count: 1
    reason: A handoff replaces the instructions, by design.
checks: {prefix_stable: true, cache_reads: 1.0, calls_paired: true}
