name: parallel-audit
pattern: fan-out
members:
  - {id: orchestrator, role: orchestrator}
  - {id: security-reviewer, role: security-reviewer}
  - {id: reviewer, role: reviewer}
  - {id: analyst, role: analyst}
