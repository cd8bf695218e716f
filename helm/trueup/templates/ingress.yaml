{{- if .Values.ingress.enabled -}}
{{- $host := required "ingress.host is needed when ingress.enabled is true" .Values.ingress.host -}}
apiVersion: networking.k8s.io/v1
kind: Ingress
{{ include "trueup.metadata" (list . .Values.ingress) }}
spec:
  {{- with .Values.ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- with .Values.ingress.tlsSecret }}
  tls:
    - {hosts: [{{ quote $host }}], secretName: {{ quote . }}}
  {{- end }}
  rules:
    - host: {{ quote $host }}
      http:
        paths:
          {{- range .Values.ingress.paths }}
          - path: {{ quote . }}
            pathType: Prefix
            backend:
              service:
                name: {{ include "trueup.fullname" $ }}
                port: {name: http}
          {{- end }}
{{- end }}
