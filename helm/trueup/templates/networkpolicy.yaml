{{- if .Values.networkPolicy.enabled -}}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
{{ include "trueup.metadata" (list . dict) }}
spec:
  podSelector:
    matchLabels:
      {{- include "trueup.selectorLabels" . | nindent 6 }}
  policyTypes: [Ingress]
  {{- /* A rule with an empty `from` would let everybody in. */}}
  {{- $from := .Values.networkPolicy.from | default list }}
  {{- if .Values.workers.enabled }}
  {{- $workers := dict "matchLabels" (include "trueup.workerSelectorLabels" . | fromYaml) }}
  {{- $from = append $from (dict "podSelector" $workers) }}
  {{- end }}
  {{- with $from }}
  ingress:
    - ports: [{port: http}]
      from:
        {{- toYaml . | nindent 8 }}
  {{- end }}
{{- end }}
