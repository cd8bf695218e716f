apiVersion: v1
kind: ConfigMap
{{ include "trueup.metadata" (list . dict) }}
data:
  config.yaml: |
    {{- include "trueup.config" . | nindent 4 }}
