{{- if .Values.grafanaDashboard.enabled -}}
apiVersion: v1
kind: ConfigMap
{{ include "trueup.metadata" (list . (merge (dict "suffix" "-dashboard") .Values.grafanaDashboard)) }}
data:
  trueup.json: |
    {{- .Files.Get "files/dashboard.json" | trim | nindent 4 }}
{{- end }}
