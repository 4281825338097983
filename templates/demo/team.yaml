name: scripted-pair
members:
  - id: scripted-engineer
    role: engineer
    command: [sh, team/engineer.sh]
  - id: scripted-reviewer
    role: reviewer
    command: [sh, team/reviewer.sh]
checks: [sh test.sh]
