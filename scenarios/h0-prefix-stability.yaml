# yaml-language-server: $schema=schema.json
description: Does the cache survive a working day?
budget: {repo_map: 1500}
steps:
  - user: A retried request did its work twice last night. Find out how that can happen.
  - call: read_file
  - call: read_file
  - load: memory
  - say: Nothing records that the first attempt succeeded, so a retry after a timeout does the work again.

  - mode: plan
  - user: Plan a fix, and see whether anyone has reported it.
  - load: skill
  - load: tool
  - call: git_log
    result: |
      4c1d9e2 Release held stock when a reservation expires
      a07b35f Take the write lock before reading stock levels
  - say: I would store the request's key in the same transaction, and answer a repeat from that record.

  - wait: 4m
  - mode: auto
  - user: Go ahead. Read everything that it touches first.
  - call: read_file
    times: 12  # a turn wider than the cache's lookback
  - load: map
  - call: edit_file
    result: Replaced 1 occurrence.
  - say: The fix is in. A repeated key now returns the first result.

  - restart: true
  - mode: default
  - user: My editor crashed. Run the tests, then review the change.
  - call: run_command
    arguments: {command: python -m pytest -q}
    result: 12 passed in 0.41s
  - load: skill
  - say: All 12 tests pass, and the review found nothing to change.

  - wait: 2h
    expires: true
  - user: I am back from lunch. Is anything else affected?
  - load: tool
  - say: No. The other write paths already check for a repeat.
checks:
  prefix_stable: true
  cache_reads: 1.0
