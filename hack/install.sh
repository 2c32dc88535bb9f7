#!/usr/bin/env bash
# Builds and pushes the server's image, and installs or upgrades claimcheck in kubectl's current cluster.
# IMAGE is the repository. The arguments go to Helm.
set -euo pipefail
cd "$(dirname "$0")/.."
if [[ -z ${IMAGE:-} ]]; then
  echo "Name a repository that you may push to and your cluster can pull from: make install IMAGE=registry.example.com/claimcheck" >&2
  exit 2
fi

context=$(kubectl config current-context)
echo "Installing into the cluster of the context $context."
# This also fails early if the cluster cannot be reached.
tenant_crd=$(kubectl get crd tenants.capsule.clastix.io --ignore-not-found --output name)
pushed=$(hack/image.sh server "${DIST:-dist}")

[[ -n $tenant_crd ]] || kubectl create --filename artifacts/tenant-crd.yaml
helm upgrade --install claimcheck artifacts/chart --namespace claimcheck-system --create-namespace --reset-then-reuse-values \
  --set-string "image.repository=$IMAGE,image.tag=${pushed#"$IMAGE":}" "$@"
kubectl rollout status --namespace claimcheck-system deployment/claimcheck --timeout 5m
kubectl wait --for condition=Available apiservice/v1alpha1.review.claimcheck.dev --timeout 1m
echo "claimcheck runs. To check it: bin/kubectl-claimcheck doctor"
