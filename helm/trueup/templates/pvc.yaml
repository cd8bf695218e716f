{{- if not (or .Values.database.existingSecret .Values.persistence.existingClaim) -}}
{{- $kept := dict "helm.sh/resource-policy" "keep" "argocd.argoproj.io/sync-options" "Prune=false,Delete=false" -}}
apiVersion: v1
kind: PersistentVolumeClaim
{{ include "trueup.metadata" (list . (dict "annotations" $kept)) }}
spec:
  accessModes: [{{ .Values.persistence.accessMode }}]
  {{- with .Values.persistence.storageClass }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources:
    requests: {storage: {{ quote .Values.persistence.size }}}
{{- end }}
