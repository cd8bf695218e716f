{{- /* Values that would install, and then lose data, leak a secret or raise false alerts. */}}

{{- if and (gt (int .Values.replicaCount) 1) (not .Values.database.existingSecret) }}
  {{- fail "several replicas cannot share SQLite: set database.existingSecret to a Secret with a PostgreSQL URL, or replicaCount to 1" }}
{{- end }}

{{- range $key, $_ := .Values.config }}
  {{- if hasPrefix "database" $key }}
    {{- fail (printf "config.%s: set database.existingSecret instead" $key) }}
  {{- else if hasPrefix "admin_token" $key }}
    {{- fail (printf "config.%s: set adminToken.existingSecret instead" $key) }}
  {{- else if has $key (list "listen" "state_dir") }}
    {{- fail (printf "config.%s: the chart sets it; see `service` and `persistence`" $key) }}
  {{- end }}
{{- end }}

{{- range $path := list "config.oidc" "config.workload_identities" "config.sources" "config.sinks" "config.destinations" "config.datasources" "workers.config.datasources" }}
  {{- $prefix := ternary "workers." "" (hasPrefix "workers." $path) }}
  {{- $pod := ternary $.Values.workers $.Values (ne $prefix "") }}
  {{- $given := get $pod.config (splitList "." $path | last) | default list }}
  {{- $isOne := kindIs "map" $given }}
  {{- range $index, $entry := ternary (list $given) $given $isOne }}
    {{- $keys := omit $entry "github_app" "claims" }}
    {{- range $key, $value := $entry.github_app }}{{ $_ := set $keys (print "github_app." $key) $value }}{{ end }}
    {{- range $key, $value := $keys }}
      {{- $where := printf "%s%s.%s" $path (ternary "" (printf "[%d]" $index) $isOne) $key }}
      {{- $hasLogin := regexMatch "(?i)^\\s*(https?://[^/]*@|\\w+://[^/]*:[^/]*@)" (toString $value) }}
      {{- /* The clone URL that Azure DevOps offers has the organization as its user, and again in its path. */}}
      {{- $parts := regexSplit "[/@]+" (toString $value | trim | lower) -1 }}
      {{- if and (ge (len $parts) 4) (regexMatch "(?i)^\\s*https://[\\w-]+@dev\\.azure\\.com/" (toString $value)) }}
        {{- $hasLogin = ne (index $parts 1) (index $parts 3) }}
      {{- end }}
      {{- $hasLogin = or $hasLogin (regexMatch "(?i)[?&;]\\w*(password|secret|token|key|sig)=" (toString $value)) }}
      {{- if and $hasLogin (eq $path "config.destinations") (has $key (list "url" "oauth_url")) }}
        {{- fail (printf "%s would put a secret in a ConfigMap: take it out of the URL, and set token_file or client_secret_file" $where) }}
      {{- end }}
      {{- if and $hasLogin (has $key (list "issuer" "api_url" "github_app.api_url")) }}
        {{- fail (printf "%s would put a secret in a ConfigMap: take it out of the URL" $where) }}
      {{- end }}
      {{- $isSecretUrl := and (eq $key "url") (or $hasLogin (eq (toString $entry.type) "slack")) }}
      {{- if or $isSecretUrl (has $key (list "token" "secret" "webhook_secret" "client_secret")) }}
        {{- fail (printf "%s would put a secret in a ConfigMap: list a Secret under `%ssecrets`, and set %s_file" $where $prefix $key) }}
      {{- end }}
      {{- if and (hasSuffix "_file" $key) (hasPrefix "/secrets/" (toString $value)) }}
        {{- $secret := index (splitList "/" $value) 2 }}
        {{- $mounted := has $secret $pod.secrets }}
        {{- range $pod.volumeMounts }}{{ $mounted = or $mounted (hasPrefix .mountPath $value) }}{{ end }}
        {{- if not $mounted }}
          {{- fail (printf "%s: add %s to `%ssecrets`, so that it is mounted" $where $secret $prefix) }}
        {{- end }}
      {{- end }}
    {{- end }}
  {{- end }}
{{- end }}

{{- if and .Values.workers.enabled (not .Values.workers.token.existingSecret) }}
  {{- fail "workers.token.existingSecret: name a Secret with a token from `trueup token create worker --role runner`" }}
{{- end }}

{{- if and .Values.prometheusRule.enabled (not .Values.serviceMonitor.enabled) }}
  {{- fail "prometheusRule.enabled needs serviceMonitor.enabled: the alerts select the job that it makes" }}
{{- end }}
