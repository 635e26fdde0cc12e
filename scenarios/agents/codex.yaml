# yaml-language-server: $schema=../schema.json
description: Does Codex keep its cache across tools, MCP, a skill, a resume, a sandbox change and plan mode?
workspace: ../workspace
agent:
  name: codex
  version: 0.177.4
  install: {npm: ["@openai/codex@0.177.4"]}
steps:
  - write: "{home}/.codex/config.toml"
    text: |
      model_provider = "probe"
      check_for_update_on_startup = false
      analytics.enabled = false
      feedback.enabled = false
      otel = { exporter = "none", trace_exporter = "none", metrics_exporter = "none" }

      [model_providers.probe]
      name = "probe"
      base_url = "{url}/v1"
      env_key = "OPENAI_API_KEY"
      wire_api = "responses"
      request_max_retries = 0
      stream_max_retries = 0

      [features]  # these would reach for the network, or leave a daemon running
      plugins = false
      remote_plugin = false
      apps = false
      api_key_model_discovery = false
      model_catalog_lookup = false
      daemon_auto_start = false
      daemon_updates = false

      [mcp_servers.tracker]
      command = "{python}"
      args = ["{here}/programs/tracker_server.py"]
      required = true
  - run: git init -q
  - run: mkdir .agents
  - run: mv skills .agents
variants:
  exec:
    - run: [codex, exec, -s, read-only, "Is STK-142 fixed?"]
    - call: exec
      arguments: {input: "text(await tools.mcp__tracker__get_issue({key: 'STK-142'}))"}
    - call: exec
      arguments: {input: "text((await tools.exec_command({cmd: 'cat src/stockroom/reservations.py'})).output)"}
    - say: Not yet. A retry still reserves twice.

    - run: [codex, exec, -s, read-only, resume, --last, Plan a release with $cut-release.]
    - say: Stage it, and then tag it.

    - mode: auto
    - run: [codex, exec, -s, workspace-write, resume, --last, Go ahead.]
    - say: It is staged.
  plan:
    - run:
        - "{python}"
        - "{here}/programs/codex_turns.py"
        - "default:What is left?"
        - "plan:Plan the fix."
        - "default:Make it."
    - say: Only STK-142.
    - say: Store each request's key with its reservation.
    - say: A repeated key now returns the first result.
checks: {prefix_stable: true, cache_reads: 1.0, calls_paired: true}
