{{- $postgres := .Values.database.existingSecret -}}
apiVersion: apps/v1
{{- /* A Deployment replaces an evicted pod while it still runs. A StatefulSet waits, as SQLite needs. */}}
kind: {{ if $postgres }}Deployment{{ else }}StatefulSet{{ end }}
{{ include "trueup.metadata" (list . dict) }}
spec:
  replicas: {{ .Values.replicaCount }}
  {{- if $postgres }}
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  {{- else }}
  serviceName: {{ include "trueup.fullname" . }}
  {{- /* The default policy never replaces a pod that is not ready, not even to mend its configuration. */}}
  podManagementPolicy: Parallel
  {{- end }}
  selector:
    matchLabels:
      {{- include "trueup.selectorLabels" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "trueup.labels" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      annotations:
        kubectl.kubernetes.io/default-container: trueup
        {{- with .Values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      serviceAccountName: {{ include "trueup.serviceAccountName" . }}
      automountServiceAccountToken: false
      {{- /* Services would arrive as variables such as TRUEUP_PORT, and trueup reads TRUEUP_* as options. */}}
      enableServiceLinks: false
      securityContext:
        {{- toYaml .Values.podSecurityContext | nindent 8 }}
      {{- range $key := list "imagePullSecrets" "initContainers" "nodeSelector" "tolerations" "affinity" "topologySpreadConstraints" "priorityClassName" }}
      {{- with get $.Values $key }}
      {{- dict $key . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      {{- if and (gt (int .Values.replicaCount) 1) (not .Values.topologySpreadConstraints) }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "trueup.selectorLabels" . | nindent 14 }}
      {{- end }}
      containers:
        - name: trueup
          image: {{ include "trueup.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          {{- /* No `command`: it would replace the image's init. */}}
          args: {{ concat (list "run" "--config" "/etc/trueup/config.yaml") .Values.extraArgs | toJson }}
          env:
            - {name: TRUEUP_LISTEN, value: "0.0.0.0:8080"}
            - {name: TRUEUP_STATE_DIR, value: /var/lib/trueup}
            {{- range $variable, $from := dict "TRUEUP_DB" .Values.database "TRUEUP_ADMIN_TOKEN" .Values.adminToken }}
            {{- if $from.existingSecret }}
            - name: {{ $variable }}
              valueFrom:
                secretKeyRef: {name: {{ quote $from.existingSecret }}, key: {{ quote $from.key }}}
            {{- end }}
            {{- end }}
            {{- with .Values.env }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - {name: http, containerPort: 8080}
          securityContext:
            {{- toYaml .Values.containerSecurityContext | nindent 12 }}
          {{- range $key := list "envFrom" "resources" "startupProbe" "livenessProbe" "readinessProbe" }}
          {{- with get $.Values $key }}
          {{- dict $key . | toYaml | nindent 10 }}
          {{- end }}
          {{- end }}
          volumeMounts:
            {{- /* The whole folder: the kubelet never updates a file that is mounted by `subPath`. */}}
            - {name: config, mountPath: /etc/trueup, readOnly: true}
            - {name: state, mountPath: /var/lib/trueup}
            - {name: tmp, mountPath: /tmp}
            {{- range $index, $secret := .Values.secrets }}
            - {name: secret-{{ $index }}, mountPath: /secrets/{{ $secret }}, readOnly: true}
            {{- end }}
            {{- with .Values.volumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
        {{- with .Values.extraContainers }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      volumes:
        - name: config
          configMap: {name: {{ include "trueup.fullname" . }}}
        - name: state
          {{- if $postgres }}
          emptyDir: {}
          {{- else }}
          persistentVolumeClaim:
            claimName: {{ .Values.persistence.existingClaim | default (include "trueup.fullname" .) | quote }}
          {{- end }}
        - name: tmp
          emptyDir: {}
        {{- range $index, $secret := .Values.secrets }}
        - name: secret-{{ $index }}
          secret: {secretName: {{ quote $secret }}}
        {{- end }}
        {{- with .Values.volumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
