# yaml-language-server: $schema=../schema.json
description: Does opencode keep its cache across tools, MCP, a skill, a resume and plan mode?
workspace: ../workspace
agent:
  name: opencode
  version: 1.19.5
  install: {npm: [opencode-ai@1.19.5]}
  env:
    OPENCODE_DISABLE_AUTOUPDATE: "1"
    OPENCODE_DISABLE_MODELS_FETCH: "1"
    OPENCODE_DISABLE_LSP_DOWNLOAD: "1"
    OPENCODE_DISABLE_DEFAULT_PLUGINS: "1"
    OPENCODE_PURE: "1"
    npm_config_offline: "true"
  timeout: 2m
steps:
  - run: rg --version  # without ripgrep the skill tool fails, and opencode still exits with 0
  - write: opencode.json
    text: |
      {
        "model": "anthropic/claude-sonnet-4-6",
        "share": "disabled",
        "provider": {"anthropic": {"options": {"baseURL": "{url}/v1"}}},
        "skills": {"paths": ["skills"]},
        "mcp": {"tracker": {"type": "local", "command": ["{python}", "{here}/programs/tracker_server.py"]}}
      }

  - run: [opencode, run, "Is STK-142 fixed?"]
  - call: tracker_get_issue
    arguments: {key: STK-142}
  - call: read
    arguments: {filePath: "{workspace}/src/stockroom/reservations.py"}
  - say: Not yet. A retry still reserves twice.

  - run: [opencode, run, -c, Prepare a release without it.]
  - call: skill
    arguments: {name: cut-release}
  - say: Stage it, and then tag it.

  - mode: plan
  - run: [opencode, run, -c, --agent, plan, Plan the fix.]
  - say: Store each request's key with its reservation.
  - run: [opencode, run, -c, --agent, plan, "Does that need a migration?"]
  - say: Yes, for one new column.

  - mode: default
  - run: [opencode, run, -c, --agent, build, Make it.]
  - say: A repeated key now returns the first result.
expected_breaks:
  - cause: tools_changed
    path: tools[6]
    count: 2
    reason: The task tool's description lists the sub-agents, and plan mode has one fewer.
  - cause: history_edited
    count: 2
    reason: The plan reminder is sent with the newest message only, so it drops out of the one before.
checks: {prefix_stable: true, cache_reads: 1.0, calls_paired: true}
