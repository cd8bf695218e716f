connections:
  - {name: warehouse, env: dev, type: snowflake}
  - {name: warehouse, env: prod, type: snowflake}
  - {name: shop-db, env: dev, type: postgres}
  - {name: shop-db, env: prod, type: postgres}
  - {name: landing, env: dev, type: s3}
  - {name: landing, env: prod, type: s3}

suites:
  - path: suites/rentals.yaml
    connection: warehouse
    target: {schema: core, table: rentals}
    schedule: "* * * * *"
  - path: suites/stations.yaml
    connection: warehouse
    target: {schema: core, table: stations}
    schedule: "* * * * *"
  - path: suites/landing/
    connection: landing
    target: {path: weather/latest.csv, file_format: csv}
    schedule: "* * * * *"
  - {path: "**", connection: warehouse, schedule: "* * * * *"}
