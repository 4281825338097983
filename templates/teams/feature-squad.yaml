name: feature-squad
pattern: supervisor
members:
  - {id: orchestrator, role: orchestrator}
  - {id: architect, role: architect}
  - {id: engineer, role: engineer}
  - {id: second-engineer, role: engineer}
  - {id: tester, role: tester}
  - {id: reviewer, role: reviewer}
verdicts: [reviewer]
limits: {minutes: 240, tokens: 10000000, usd: 50}
