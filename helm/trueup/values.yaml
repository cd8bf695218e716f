image:
  # Build the repository's Dockerfile, push it to your registry, and name it here.
  repository: trueup
  tag: ""  # default: the chart's appVersion
  digest: ""  # sha256:...; wins over the tag
  pullPolicy: IfNotPresent
imagePullSecrets: []

# trueup's configuration file. It lands in a ConfigMap, so the chart refuses a secret written into it.
# Running pods take up a change to it. The chart sets `listen`, `state_dir`, `database` and `admin_token` itself.
config:
  sources: []
  # - name: payments
  #   url: https://git.example.com/data/payments.git
  #   token_file: /secrets/payments-git/token
  # destinations:
  #   - {name: registry, type: confluent, url: "https://sr.example.com", sources: [payments],
  #      username: KEY, token_file: /secrets/registry/token}

# Existing Secrets. Each key becomes the file /secrets/SECRET/KEY, for the `*_file` settings above.
secrets: []

# An existing Secret with a postgresql:// URL. Without one, the workspace is SQLite on a volume.
database:
  existingSecret: ""
  key: url

# An existing Secret with the first admin token. Without one, use `trueup token create` in the pod.
adminToken:
  existingSecret: ""
  key: token

# More than 1 needs PostgreSQL.
replicaCount: 1

# Pods that run the checks, so that the daemon needs no warehouse credentials. They reach it through its Service,
# and share its image, security contexts and probes.
workers:
  enabled: false
  replicaCount: 1
  # An existing Secret with a token from `trueup token create worker --role runner`.
  token:
    existingSecret: ""
    key: token
  config:
    datasources: []
    # - {connection: warehouse, env: prod, url_file: /secrets/warehouse/url}
  secrets: []  # as above, but mounted in the workers alone
  serviceAccountAnnotations: {}  # of the workers' own account, for a cloud identity
  resources:
    requests: {cpu: 100m, memory: 512Mi}
    limits: {memory: 2Gi}
  podLabels: {}
  podAnnotations: {}
  env: []
  envFrom: []
  volumes: []
  volumeMounts: []
  nodeSelector: {}
  tolerations: []
  affinity: {}

# SQLite's volume, which `helm uninstall` keeps. It must be block storage: SQLite is not safe on NFS.
persistence:
  existingClaim: ""
  storageClass: ""  # default: the cluster's
  accessMode: ReadWriteOnce  # or ReadWriteOncePod, if the driver has it
  size: 10Gi

service:
  type: ClusterIP
  port: 8080
  annotations: {}

ingress:
  enabled: false
  className: ""
  annotations: {}
  host: ""
  # Push webhooks only. `/` adds the dashboard and the APIs, and also /metrics, which needs no token.
  paths: [/hooks]
  tlsSecret: ""

# Who may connect. Outgoing traffic is not limited.
networkPolicy:
  enabled: false
  from:  # add your ingress controller and Prometheus
    - podSelector: {}

# These two need the Prometheus Operator, and the labels that your Prometheus selects by.
serviceMonitor:
  enabled: false
  labels: {}
  interval: 30s
prometheusRule:
  enabled: false
  labels: {}
  alertLabels: {}  # added to each alert, for routing
  disabled: []  # names of alerts

# A ConfigMap for Grafana's dashboard sidecar.
grafanaDashboard:
  enabled: false
  labels:
    grafana_dashboard: "1"
  annotations: {}

# Made only for several replicas: with one, it could only block a node's drain.
podDisruptionBudget:
  enabled: true
  maxUnavailable: 1

# trueup never calls Kubernetes, so the account has no roles and its token is not mounted.
serviceAccount:
  create: true
  name: ""
  annotations: {}

resources:
  requests: {cpu: 100m, memory: 256Mi}
  limits: {memory: 1Gi}

# The image runs as any user. On OpenShift, set runAsUser, runAsGroup and fsGroup to null.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
containerSecurityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}

# An outage of git fails no probe. An outage of the database fails readiness alone.
startupProbe:
  httpGet: {path: /healthz, port: http}
  periodSeconds: 2
  timeoutSeconds: 2
  failureThreshold: 60
livenessProbe:
  httpGet: {path: /healthz, port: http}
  periodSeconds: 20
  timeoutSeconds: 10
  failureThreshold: 6
readinessProbe:
  httpGet: {path: /readyz, port: http}
  periodSeconds: 10
  timeoutSeconds: 5

nameOverride: ""
fullnameOverride: ""
podLabels: {}
podAnnotations: {}
extraArgs: []
env: []
envFrom: []
volumes: []
volumeMounts: []
initContainers: []
extraContainers: []
nodeSelector: {}
tolerations: []
affinity: {}
topologySpreadConstraints: []  # default for several replicas: over nodes, where possible
priorityClassName: ""
extraObjects: []  # further manifests; each is rendered as a template
