# yaml-language-server: $schema=schema.json
description: What does the first turn cost, and does a long conversation stay in bounds?
budget: {total: 18000, tool_result: 1000, repo_map: 800}
variants:
  hello:
    - user: hello
    - say: Hello. What shall we work on?
  coding:
    - user: >-
        Add a command that moves stock from one warehouse to another. It must refuse to move units that are
        reserved, record both sides in one transaction, and come with tests for the refusal and the happy path.
    - load: skill
    - load: map
    - call: read_file
    - say: I have read the procedure and the code. I will start with the failing tests.
  long:
    - repeat: 4
      steps:
        - user: Pick the next area to audit, and load what you need for it.
        - load: any
        - say: I have what I need for this area.
        - repeat: 5
          steps:
            - user: Check the next file for errors that are caught and then ignored.
            - call: read_file
            - say: This file lets every error reach its caller.
checks:
  first_turn_tokens:
    tools: 2000
    system: 400
    instructions: 1700
    skills: 600
    memory: 300
    mcp: 1200
    repo_map: 850
    total: 7000
  every_turn_tokens: 18000
  context_present: true
