apiVersion: 1
providers:
  - name: trueup
    type: file
    options: {path: /etc/grafana/dashboards}
