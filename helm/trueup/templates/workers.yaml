{{- $workers := .Values.workers }}
{{- if $workers.enabled }}
{{- $name := printf "%s-worker" (include "trueup.fullname" .) }}
{{- $labels := merge (include "trueup.workerSelectorLabels" . | fromYaml) (include "trueup.labels" . | fromYaml) }}
{{- $config := toYaml $workers.config -}}
apiVersion: v1
kind: ServiceAccount
{{ include "trueup.metadata" (list . (dict "suffix" "-worker" "annotations" $workers.serviceAccountAnnotations)) }}
automountServiceAccountToken: false
---
apiVersion: v1
kind: ConfigMap
{{ include "trueup.metadata" (list . (dict "suffix" "-worker")) }}
data:
  config.yaml: |
    {{- $config | nindent 4 }}
---
apiVersion: apps/v1
kind: Deployment
{{ include "trueup.metadata" (list . (dict "suffix" "-worker")) }}
spec:
  replicas: {{ $workers.replicaCount }}
  selector:
    matchLabels:
      {{- include "trueup.workerSelectorLabels" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge $labels $workers.podLabels | toYaml | nindent 8 }}
      {{- with $workers.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ $name }}
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        {{- toYaml .Values.podSecurityContext | nindent 8 }}
      {{- with .Values.imagePullSecrets }}
      {{- dict "imagePullSecrets" . | toYaml | nindent 6 }}
      {{- end }}
      {{- range $key := list "nodeSelector" "tolerations" "affinity" }}
      {{- with get $workers $key }}
      {{- dict $key . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      containers:
        - name: worker
          image: {{ include "trueup.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args: [worker, --config, /etc/trueup/config.yaml]
          env:
            - {name: TRUEUP_WORKER_LISTEN, value: "0.0.0.0:8080"}
            - {name: TRUEUP_URL, value: "http://{{ include "trueup.fullname" . }}:{{ .Values.service.port }}"}
            - name: TRUEUP_TOKEN
              valueFrom:
                secretKeyRef: {name: {{ quote $workers.token.existingSecret }}, key: {{ quote $workers.token.key }}}
            {{- with $workers.env }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - {name: http, containerPort: 8080}
          securityContext:
            {{- toYaml .Values.containerSecurityContext | nindent 12 }}
          {{- $settings := merge (pick $workers "envFrom" "resources") (pick .Values "startupProbe" "livenessProbe") }}
          {{- range $key, $value := $settings }}
          {{- with $value }}
          {{- dict $key . | toYaml | nindent 10 }}
          {{- end }}
          {{- end }}
          volumeMounts:
            - {name: config, mountPath: /etc/trueup, readOnly: true}
            - {name: tmp, mountPath: /tmp}
            {{- range $index, $secret := $workers.secrets }}
            - {name: secret-{{ $index }}, mountPath: /secrets/{{ $secret }}, readOnly: true}
            {{- end }}
            {{- with $workers.volumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        - name: config
          configMap: {name: {{ $name }}}
        - name: tmp
          emptyDir: {}
        {{- range $index, $secret := $workers.secrets }}
        - name: secret-{{ $index }}
          secret: {secretName: {{ quote $secret }}}
        {{- end }}
        {{- with $workers.volumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
{{- end }}
