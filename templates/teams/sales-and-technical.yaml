name: sales-and-technical
pattern: request-response
members:
  - {id: sales, role: sales}
  - {id: technical-expert, role: technical-expert}
