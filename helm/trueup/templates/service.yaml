apiVersion: v1
kind: Service
{{ include "trueup.metadata" (list . .Values.service) }}
spec:
  type: {{ .Values.service.type }}
  selector:
    {{- include "trueup.selectorLabels" . | nindent 4 }}
  ports:
    - {name: http, port: {{ .Values.service.port }}, targetPort: http}
