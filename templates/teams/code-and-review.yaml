name: code-and-review
pattern: pipeline
members:
  - {id: engineer, role: engineer}
  - {id: reviewer, role: reviewer}
verdicts: [reviewer]
