# Any Debian-based image with Python 3.11 to 3.13 and its venv module will do.
ARG BASE_IMAGE=python:3.11-slim-bookworm

FROM ${BASE_IMAGE} AS build
WORKDIR /source
COPY pyproject.toml constraints.txt README.md ./
COPY src src
RUN python3 -m venv /opt/trueup \
 && /opt/trueup/bin/pip install --no-cache-dir -c constraints.txt ".[checks,arrow,mysql,trino]" \
 && /opt/trueup/bin/pip uninstall --yes pip setuptools

FROM ${BASE_IMAGE}
RUN useradd --uid 10001 --user-group --home-dir /var/lib/trueup --shell /usr/sbin/nologin trueup \
 && install --directory --owner 10001 --group 0 --mode 0770 /var/lib/trueup
# Ssh refuses to run as a user with no passwd entry; libnss-unknown makes one up for any uid.
# Gpg checks signed commits, and sqlite3 takes backups.
RUN apt-get update \
 && apt-get install --yes --no-install-recommends \
      ca-certificates git gpg libnss-unknown openssh-client sqlite3 tini \
 && rm -rf /var/lib/apt/lists/*
COPY --from=build /opt/trueup /opt/trueup

ENV PATH=/opt/trueup/bin:$PATH \
    HOME=/var/lib/trueup \
    TRUEUP_STATE_DIR=/var/lib/trueup \
    TRUEUP_LISTEN=0.0.0.0:8080
# By number, so that Kubernetes can tell that it is not root.
USER 10001:10001
WORKDIR /var/lib/trueup
EXPOSE 8080
# A git command that times out leaves orphans, which process 1 must reap.
ENTRYPOINT ["tini", "--", "trueup"]
CMD ["run"]
