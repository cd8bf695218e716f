# Every setting that passes through to Kubernetes, and a source that is a mounted ConfigMap.
fullnameOverride: quality
image:
  repository: registry.example.com/trueup
  digest: sha256:0000000000000000000000000000000000000000000000000000000000000000
imagePullSecrets: [{name: registry}]
config:
  sources:
    - {name: documents, url: /documents}
persistence: {storageClass: fast, accessMode: ReadWriteOncePod, size: 1Gi}
service:
  port: 80
  annotations: {example.com/team: data}
serviceAccount:
  name: reconciler
  annotations: {example.com/team: data}
networkPolicy: {enabled: true, from: []}
podLabels: {team: data}
podAnnotations: {example.com/team: data}
extraArgs: [--log-level, debug]
env: [{name: TZ, value: UTC}]
envFrom: [{configMapRef: {name: proxy, optional: true}}]
volumes: [{name: documents, configMap: {name: quality-documents}}]
volumeMounts: [{name: documents, mountPath: /documents, readOnly: true}]
initContainers:
  - name: before
    image: registry.example.com/before:1
    securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
extraContainers:
  - name: beside
    image: registry.example.com/beside:1
    securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
livenessProbe: null
nodeSelector: {kubernetes.io/os: linux}
tolerations: [{key: dedicated, operator: Exists}]
affinity:
  nodeAffinity:
    preferredDuringSchedulingIgnoredDuringExecution:
      - weight: 1
        preference: {matchExpressions: [{key: pool, operator: In, values: [data]}]}
topologySpreadConstraints:
  - {maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: ScheduleAnyway}
priorityClassName: system-cluster-critical
extraObjects:
  - apiVersion: v1
    kind: ConfigMap
    metadata:
      name: '{{ include "trueup.fullname" . }}-documents'
    data:
      orders.suite.yaml: |
        name: Orders
        checks:
          - {name: id is set, expectation_type: expect_column_values_to_not_be_null, config: {column: id}}
