# In the order of promotion. `--env` picks one, and with it its variables.
envs:
  dev: {vars: {schema: dev_shop}}
  prod: {vars: {schema: shop}}

# A connection is only a name. Whatever runs the checks is given its URL, with --datasource NAME=URL.
connections:
  - {name: warehouse, type: postgres}

# The first match wins.
suites:
  - {path: suites/customers.yaml, connection: warehouse, target: {schema: "${schema}", table: customers}}
  - {path: "suites/**", connection: warehouse}
