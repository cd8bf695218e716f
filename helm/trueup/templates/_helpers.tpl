{{- define "trueup.name" -}}
{{ .Values.nameOverride | default .Chart.Name | trunc 63 | trimSuffix "-" }}
{{- end }}

{{/* A StatefulSet's pods get a label of its name and 11 more characters, and a label holds 63. */}}
{{- define "trueup.fullname" -}}
{{- $name := include "trueup.name" . }}
{{- $joined := ternary .Release.Name (printf "%s-%s" .Release.Name $name) (contains $name .Release.Name) }}
{{- .Values.fullnameOverride | default $joined | trunc 52 | trimSuffix "-" }}
{{- end }}

{{- define "trueup.selectorLabels" -}}
app.kubernetes.io/name: {{ include "trueup.name" . | quote }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* Another name, so that the daemon's Service and workload do not select workers. */}}
{{- define "trueup.workerSelectorLabels" -}}
app.kubernetes.io/name: {{ printf "%s-worker" (include "trueup.name" . | trunc 56) | quote }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "trueup.labels" -}}
{{ include "trueup.selectorLabels" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" }}
{{- end }}

{{/* Takes a list: the root context, then a dict that may hold `suffix`, `labels` and `annotations`. */}}
{{- define "trueup.metadata" -}}
{{- $root := first . }}
{{- $extra := last . -}}
metadata:
  name: {{ include "trueup.fullname" $root }}{{ $extra.suffix }}
  namespace: {{ $root.Release.Namespace | quote }}
  labels:
    {{- merge (include "trueup.labels" $root | fromYaml) ($extra.labels | default dict) | toYaml | nindent 4 }}
  {{- with $extra.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}

{{- define "trueup.serviceAccountName" -}}
{{- $account := .Values.serviceAccount }}
{{- $account.name | default (ternary (include "trueup.fullname" .) "default" $account.create) }}
{{- end }}

{{- define "trueup.image" -}}
{{- with .Values.image }}
{{- .repository }}{{ if .digest }}@{{ .digest }}{{ else }}:{{ .tag | default $.Chart.AppVersion }}{{ end }}
{{- end }}
{{- end }}

{{/* Naming the variables here makes an empty Secret an error at start, not a silent fall back to SQLite. */}}
{{- define "trueup.config" -}}
{{- $config := deepCopy .Values.config }}
{{- if .Values.database.existingSecret }}{{ $_ := set $config "database_env" "TRUEUP_DB" }}{{ end }}
{{- if .Values.adminToken.existingSecret }}{{ $_ := set $config "admin_token_env" "TRUEUP_ADMIN_TOKEN" }}{{ end }}
{{- toYaml $config }}
{{- end }}
