#!/usr/bin/env bash
# Lints, vets, and fails if a generated file or a go.mod is out of date.
set -euo pipefail
cd "$(dirname "$0")/.."

generated() {
  find artifacts/claimcheck.yaml artifacts/chart/files pkg/generated pkg/apis -type f -exec cksum {} + | sort -k 3
}
before=$(generated)
hack/update-codegen.sh
hack/update-manifests.sh
if ! diff <(echo "$before") <(generated); then
  echo "These generated files were out of date, and have been rewritten. Commit them." >&2
  exit 1
fi

actionlint .github/workflows/*.yaml
helm lint --strict --quiet --kube-version 1.34.0 artifacts/chart
for module in . plugins/*/; do
  [[ -f $module/go.mod ]] || continue
  (cd "$module" && go mod tidy -diff && go vet ./... && golangci-lint run)
done
