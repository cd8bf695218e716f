# Three replicas, with webhooks, audit sinks, a destination and monitoring.
replicaCount: 3
database: {existingSecret: trueup-database}
adminToken: {existingSecret: trueup-admin}
secrets: [payments-git, siem, registry]
config:
  governance: {require_owner: true}
  sources:
    - name: payments
      url: https://git.example.com/data/payments.git
      ref: main
      env: prod
      interval: 1m
      prune: true
      max_documents: 1000000
      token_file: /secrets/payments-git/token
      webhook_secret_file: /secrets/payments-git/hook
  sinks:
    - {name: stdout, type: log}
    - {name: siem, type: webhook, url_file: /secrets/siem/url, secret_file: /secrets/siem/secret}
  destinations:
    - name: registry
      type: confluent
      url: https://sr.example.com
      sources: [payments]
      username: KEY
      token_file: /secrets/registry/token
ingress: {enabled: true, className: nginx, host: trueup.example.com, tlsSecret: trueup-tls}
networkPolicy: {enabled: true}
serviceMonitor:
  enabled: true
  labels: {release: monitoring}
prometheusRule:
  enabled: true
  labels: {release: monitoring}
  alertLabels: {team: data}
  disabled: [TrueupDrifted]
grafanaDashboard: {enabled: true}
