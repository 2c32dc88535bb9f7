#!/usr/bin/env bash
# Regenerates deep copies, the CRD, OpenAPI and the clientset.
set -euo pipefail
cd "$(dirname "$0")/.."

module=$(go list -m)
api=./pkg/apis/review/v1alpha1
common=(--go-header-file /dev/null)

go tool deepcopy-gen "${common[@]}" --output-file zz_generated.deepcopy.go "$api" ./pkg/apis/tenant ./pkg/apis/policy/v1alpha1

go tool controller-gen crd paths=./pkg/apis/policy/v1alpha1 output:crd:stdout >artifacts/chart/files/claimpolicy-crd.yaml

# Reviews embed claims, volumes and classes, so the definitions of those groups come along.
embedded=(
  k8s.io/api/{core,resource,storage}/v1
  k8s.io/apimachinery/pkg/{apis/meta/v1,runtime,version,api/resource,util/intstr}
)
go tool openapi-gen "${common[@]}" --output-file zz_generated.openapi.go \
  --output-dir pkg/generated/openapi --output-pkg "$module/pkg/generated/openapi" \
  --output-model-name-file zz_generated.model_name.go --report-filename /dev/null \
  "${embedded[@]/#/--readonly-pkg=}" "${embedded[@]}" "$api"

rm -rf pkg/generated/clientset
go tool client-gen "${common[@]}" --clientset-name clientset \
  --input-base "$module/pkg/apis" --input review/v1alpha1 \
  --output-dir pkg/generated --output-pkg "$module/pkg/generated"
