# yaml-language-server: $schema=../schema.json
description: Does pydantic-ai keep its cache when it loads a skill on Haiku?
workspace: ../workspace
agent:
  name: pydantic-ai
  version: 2.85.0
  install: {pip: ["pydantic-ai-slim[anthropic,mcp]==2.85.0"]}
  env: {PYDANTIC_AI_NO_VERSION_CHECK: "1", PYDANTIC_AI_NO_BANNER: "1"}
steps:
  - run: [python, "{here}/programs/pydantic_ai_agent.py", "anthropic:claude-haiku-4-5", "Is STK-142 fixed?"]
  - call: get_issue
    arguments: {key: STK-142}
  - call: read_file
    arguments: {path: src/stockroom/reservations.py}
  - say: Not yet. A retry still reserves twice.

  - run: [python, "{here}/programs/pydantic_ai_agent.py", "anthropic:claude-haiku-4-5", Release 1.4.0 without it.]
  - call: load_capability
    arguments: {id: cut-release}
  - call: tag_release
    arguments: {version: 1.4.0}
  - say: Version 1.4.0 is tagged.

  - run: [python, "{here}/programs/pydantic_ai_agent.py", "anthropic:claude-haiku-4-5", "What is left?"]
  - say: Only STK-142.
expected_breaks:
  - cause: system_changed
    path: system[0]
    count: 1
    reason: Haiku takes no system message in mid-conversation, so a note on the stand-in goes ahead of the instructions.
checks: {prefix_stable: true, cache_reads: 1.0, calls_paired: true}
