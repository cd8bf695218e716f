# trueup on PostgreSQL, with Prometheus and Grafana. It needs three secrets, in .env beside this file:
#   for name in POSTGRES_PASSWORD TRUEUP_ADMIN_TOKEN GRAFANA_PASSWORD; do echo "$name=$(openssl rand -hex 24)"; done > .env
name: trueup

services:
  trueup:
    build: ..
    command: [run, --config, /etc/trueup/config.yaml]
    environment:
      TRUEUP_DB: postgresql://trueup@postgres/trueup
      PGPASSWORD: ${POSTGRES_PASSWORD:?set it in deploy/.env}  # apart from the URL, so it needs no escaping
      TRUEUP_ADMIN_TOKEN: ${TRUEUP_ADMIN_TOKEN:?set it in deploy/.env}
    ports: ["127.0.0.1:8080:8080"]
    volumes:
      - ./config.yaml:/etc/trueup/config.yaml:ro
      - ../examples/repository:/example:ro
      - git-cache:/var/lib/trueup
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    healthcheck:
      test: [CMD, python3, -c, "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8080/readyz')"]
      interval: 10s
    depends_on:
      postgres: {condition: service_healthy}
    stop_grace_period: 15s
    restart: unless-stopped

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: trueup
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in deploy/.env}
    volumes: ["workspace:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP: the server that sets up a new volume listens on the socket alone.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, trueup]
      interval: 5s
      retries: 12
    restart: unless-stopped

  prometheus:
    image: prom/prometheus:v3.5.0
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./prometheus/prometheus.yaml:/etc/prometheus/prometheus.yml:ro
      - ./prometheus/alerts.yaml:/etc/prometheus/alerts.yaml:ro
      - prometheus:/prometheus
    restart: unless-stopped

  grafana:
    image: grafana/grafana:12.1.0
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?set it in deploy/.env}
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/trueup.json
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./grafana/datasources.yaml:/etc/grafana/provisioning/datasources/trueup.yaml:ro
      - ./grafana/dashboards.yaml:/etc/grafana/provisioning/dashboards/trueup.yaml:ro
      - ./grafana/dashboard.json:/etc/grafana/dashboards/trueup.json:ro
      - grafana:/var/lib/grafana
    restart: unless-stopped

volumes:
  git-cache:
  workspace:
  prometheus:
  grafana:
