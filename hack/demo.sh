#!/usr/bin/env bash
# Shows reviews and the matching admission results on a control plane that lasts as long as this script.
set -euo pipefail
cd "$(dirname "$0")/../artifacts/examples"

dir=$(mktemp -d "${TMPDIR:-/tmp}/claimcheck-demo.XXXXXX")
trap 'trap "" INT TERM; ../../hack/local.sh down "$dir"; rm -rf "$dir"' EXIT
trap 'exit 130' INT TERM
export KUBECONFIG=$dir/kubeconfig KUBECACHEDIR=$dir/cache

say() { printf '\n# %s\n' "$1"; }

# show STATUS PATTERN COMMAND runs the command, and fails the demo if it ends or reads otherwise.
show() {
  local output status=0
  echo "\$ $3"
  output=$(eval "$3" 2>&1) || status=$?
  echo "$output"
  if [[ $status != "$1" || $output != *"$2"* ]]; then
    echo "The demo expected exit status $1 and \"$2\"." >&2
    exit 1
  fi
}

echo "Starting etcd, kube-apiserver, kube-controller-manager, kube-scheduler and claimcheck on loopback."
../../hack/local.sh up "$dir" >/dev/null
kubectl apply -f cluster.yaml >/dev/null
for _ in {1..100}; do
  if kubectl auth can-i --quiet --as alice -n warehouse create storageaccessreviews; then break; fi
  sleep 0.2
done

say "alice works for Tenant solar. A server-side dry run finds nothing wrong with her deploy."
show 0 "db created" "kubectl --as alice -n warehouse apply --dry-run=server -f warehouse.yaml"

say "claimcheck counts the whole deploy, and looks past admission."
show 1 "1 stuck, 1 denied" "kubectl claimcheck check --as alice -n warehouse -f warehouse.yaml"

say "She asks whether she may claim pv-17, which is another Tenant's."
show 0 CrossTenantVolume "kubectl --as alice create -f storageaccessreview.yaml"

say "The real claim gets the same verdict, from the same engine."
show 1 CrossTenantVolume "kubectl --as alice create -f claim.yaml"

say "pv-16 is her Tenant's own."
show 0 "allowed: true" "sed s/pv-17/pv-16/ storageaccessreview.yaml | kubectl --as alice create -f - -o jsonpath='allowed: {.status.allowed}'"
show 0 created "sed s/pv-17/pv-16/ claim.yaml | kubectl --as alice create -f -"

say "Which GPU classes may she request?"
show 0 "wind-gpu: false" "kubectl --as alice create -f deviceclassreview.yaml -o jsonpath='{range .status.classes[*]}{.name}: {.allowed}{\"\\n\"}{end}'"

say "Only an administrator learns whose pv-17 is."
show 0 '"wind"' "kubectl create -f storageaccessreview.yaml -o jsonpath='{.status.detail}'"
