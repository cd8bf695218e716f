{{- if .Values.prometheusRule.enabled -}}
{{- /* Each release watches its own pods. A ServiceMonitor's job is named after the Service. */}}
{{- $release := dict "job" (include "trueup.fullname" .) "namespace" .Release.Namespace }}
{{- $selector := printf "job=%q, namespace=%q" $release.job $release.namespace }}
{{- $file := .Files.Get "files/alerts.yaml" | replace `job="trueup"` $selector | fromYaml }}
{{- $rules := list }}
{{- range (first $file.groups).rules }}
  {{- if not (has .alert $.Values.prometheusRule.disabled) }}
    {{- $labels := merge dict $.Values.prometheusRule.alertLabels $release .labels }}
    {{- $rules = append $rules (set . "labels" $labels) }}
  {{- end }}
{{- end -}}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
{{ include "trueup.metadata" (list . .Values.prometheusRule) }}
spec:
  groups:
    - name: trueup
      rules:
        {{- toYaml $rules | nindent 8 }}
{{- end }}
