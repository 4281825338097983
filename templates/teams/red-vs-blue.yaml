name: red-vs-blue
pattern: conversation
members:
  - {id: referee, role: orchestrator}
  - {id: red, role: security-reviewer}
  - {id: blue, role: engineer}
turns: 2
