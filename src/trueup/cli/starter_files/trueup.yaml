# A connection is only a name for a datasource: it holds no credentials, and trueup never dials it.
connections:
  - {name: warehouse, env: dev, type: postgres}
  - {name: warehouse, env: prod, type: postgres}

# The first match wins. `--env` picks which `warehouse` a suite lands on.
suites:
  - {path: suites/customers.yaml, connection: warehouse, target: {table: customers}}
  - {path: "suites/**", connection: warehouse}
