# yaml-language-server: $schema=schema.json
description: Where does each layout win, by length, loads and idle time?
layouts: [lean, eager, mutating, native]
grid: {turns: [5, 30, 100], loads: [0, 3, 15], pauses: [30s, 2h]}
totals_only: true
steps:  # one turn
  - user:
      - What does the next file do, and who calls it?
      - Are there inputs that this one would mishandle?
      - Which of its branches have no test?
  - call: read_file
  - say:
      - It has one job, and the command line is its only caller. Errors are raised, never printed.
      - Empty input is refused early. A very large value is accepted, which deserves a limit and a test.
      - The main path is covered. The refusal near the end is not, and I would add that test first.
checks:
  prefix_stable: true
