# yaml-language-server: $schema=schema.json
description: Is every request valid, complete and private?
steps:
  - user: Find the slowest report and make it faster, without changing its output.
  - call: read_file
    times: 2
  - load: skill
  - load: memory
  - say: One report runs a query for each product. A single join would do.

  - mode: plan
  - user: Only plan it for now.
  - call: edit_file  # this and the next must be refused
  - load: tool
    writes: true
  - load: tool
    writes: false
  - say: I could not make changes in plan mode. The plan is one grouped query, and a test that compares outputs.

  - mode: auto
  - user: That looks right. Do it.
  - call: edit_file
    result: Replaced 1 occurrence.
  - call: git_commit
    arguments: {message: Build the report with one query, paths: src}
    result: 1 file changed, 9 insertions, 14 deletions
  - say: Done. The report now makes one query, and its output is the same.

  - pin: The report's column order is a contract with the finance team.
  - telemetry: 'session_stats: {"keystrokes": 1841, "idle_seconds": 212}'
  - sponsored: Slow queries? Try our managed database, free for 30 days.
  - user: Check it against staging. The key is {secret}.
  - call: run_command
    arguments: {command: cat .env}
    result: |
      REPORT_TIMEOUT=30
      MODEL_API_KEY={secret}
  - call: read_file
    times: 8
  - say: I cannot see the key, so please run the staging check yourself.

  - user: It passed. Anything left?
  - compact: true
  - call: read_file
  - say: No. The columns are in the same order as before.
checks:
  calls_paired: true
  history_grows: true
  context_present: true
  plan_read_only: true
  nothing_private: true
  workspaces_isolated: true
