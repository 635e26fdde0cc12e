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
checks:
  calls_paired: true
  history_grows: true
  context_present: true
  plan_read_only: true
