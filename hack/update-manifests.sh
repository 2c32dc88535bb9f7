#!/usr/bin/env bash
# Renders the plain manifest from the chart. Usage: update-manifests.sh [CHART FILE]
set -euo pipefail
cd "$(dirname "$0")/.."

# It has no CRD, since `kubectl delete -f` would delete every ClaimPolicy with it.
rendered=$(helm template claimcheck "${1:-artifacts/chart}" --namespace claimcheck-system --kube-version 1.34.0 --set crds.install=false)
cat >"${2:-artifacts/claimcheck.yaml}" <<END
# Rendered from artifacts/chart by hack/update-manifests.sh. Do not edit.
apiVersion: v1
kind: Namespace
metadata:
  name: claimcheck-system
  labels:
    pod-security.kubernetes.io/enforce: restricted
$(grep -v -e '^# Source:' -e '^$' <<<"$rendered")
END
