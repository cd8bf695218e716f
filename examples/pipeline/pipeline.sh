#!/bin/sh
# Fetch the suite, run it on a CSV file, and report back: pipeline.sh DATA.csv [warn|fail|critical]
set -eu

work=$(mktemp -d)
trap 'rm -r "$work"' EXIT

trueup export Parcels --format gx -o "$work/suite.json"
GX_ANALYTICS_ENABLED=false "${GX_PYTHON:-python}" "$(dirname "$0")/run_checks.py" "$work/suite.json" "$1" "$work/result.json"
trueup report "$work/result.json" --suite Parcels --fail-on "${2:-fail}"
