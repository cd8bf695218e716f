# Two workers run the checks. Only they have the warehouse's credentials.
config:
  sources:
    - {name: payments, url: "https://git.example.com/data/payments.git", env: prod}
networkPolicy: {enabled: true}
workers:
  enabled: true
  replicaCount: 2
  token: {existingSecret: trueup-runner}
  secrets: [warehouse]
  config:
    datasources:
      - {connection: warehouse, env: prod, url_file: /secrets/warehouse/url, concurrency: 8, on_change: true}
