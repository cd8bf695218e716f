{{- if .Values.serviceMonitor.enabled -}}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
{{ include "trueup.metadata" (list . .Values.serviceMonitor) }}
spec:
  selector:
    matchLabels:
      {{- include "trueup.selectorLabels" . | nindent 6 }}
  endpoints:
    - {port: http, path: /metrics, interval: {{ .Values.serviceMonitor.interval }}}
{{- end }}
