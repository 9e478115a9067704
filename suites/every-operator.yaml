description: Small cases of every operator, to check a backend
cases:
  - {declared: examples, tags: example}
  - {declared: edge_cases, tags: edge}
