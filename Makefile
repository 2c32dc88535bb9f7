LOCAL_DIR ?= .local
VERSION ?=

export CGO_ENABLED := 0
# Recipes that start a control plane find its binaries here.
WITH_TOOLS := PATH="$(CURDIR)/bin:$(CURDIR)/.tools/bin:$$PATH" KUBEBUILDER_ASSETS="$(CURDIR)/.tools/bin" CLAIMCHECK_BINARY="$(CURDIR)/bin/claimcheck" CLAIMCHECK_RACE_BINARY="$(CURDIR)/bin/claimcheck-race"
CONTROL_PLANE := etcd kube-apiserver kube-controller-manager kube-scheduler kubectl
BUILD := go build -ldflags "-s -w -X github.com/claimcheck/claimcheck/internal/version.release=$(VERSION)"

.PHONY: help build demo test test-unit test-cluster test-velero verify generate bench release local-up local-down control-plane FORCE

help: ## List these commands.
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "make %-12s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

build: bin/claimcheck bin/kubectl-claimcheck ## Build the programs into bin/.

bin/claimcheck: FORCE
	$(BUILD) -o $@ ./cmd/apiserver

# The race detector needs cgo, and so a C compiler.
bin/claimcheck-race: FORCE
	CGO_ENABLED=1 $(BUILD) -race -o $@ ./cmd/apiserver

bin/kubectl-claimcheck: FORCE
	$(BUILD) -o $@ ./cmd/kubectl-claimcheck

bin/velero-plugin-claimcheck: FORCE
	cd plugins/velero && $(BUILD) -o ../../$@ .

bin/velero-test-storage: FORCE
	cd plugins/velero && $(BUILD) -o ../../$@ ./test/storage

# The flag closes a metrics port that Velero would open on every interface.
bin/velero: FORCE
	cd plugins/velero/test/server && go build -o $(CURDIR)/$@ \
		-ldflags "-s -w -X sigs.k8s.io/controller-runtime/pkg/metrics/server.DefaultBindAddress=0" github.com/vmware-tanzu/velero/cmd/velero

bin/local: FORCE
	$(BUILD) -o $@ ./hack/local

control-plane: build
	@hack/tools.sh $(CONTROL_PLANE)

demo: control-plane bin/local ## Show reviews and admission on a local control plane.
	@$(WITH_TOOLS) hack/demo.sh

test: $(if $(PACKAGES),,test-unit) test-cluster ## Run every test, or those in PACKAGES. TEST_FLAGS go to go test.

# Vetting is left to verify.
test-unit: ## Run the tests that need no control plane, with the race detector.
	CGO_ENABLED=1 go test -vet off -race $$(go list ./internal/... ./pkg/... | grep -v /pkg/testenv) $(TEST_FLAGS)
	cd plugins/velero && CGO_ENABLED=1 go test -vet off -race . $(TEST_FLAGS)

# One package at a time, since each starts control planes.
test-cluster: control-plane bin/local bin/claimcheck-race
	@hack/tools.sh helm promtool
	$(WITH_TOOLS) go test -vet off -count 1 -p 1 -parallel 3 -timeout 20m $(or $(PACKAGES),./pkg/testenv ./test/...) $(TEST_FLAGS)

test-velero: control-plane bin/velero bin/velero-plugin-claimcheck bin/velero-test-storage ## Back up and restore with a real Velero server.
	cd plugins/velero && $(WITH_TOOLS) go test -count 1 ./test $(TEST_FLAGS)

verify: ## Lint, vet, and check that generated files are current.
	@hack/tools.sh helm golangci-lint
	@$(WITH_TOOLS) hack/verify.sh

generate: ## Regenerate code and the plain manifest.
	@hack/tools.sh helm
	hack/update-codegen.sh
	$(WITH_TOOLS) hack/update-manifests.sh

bin/bench: FORCE
	$(BUILD) -o $@ ./hack/bench

bench: control-plane bin/bench ## Measure. BENCH_FLAGS go to hack/bench, such as -tenants 5000.
	$(WITH_TOOLS) bench $(BENCH_FLAGS)
	go test -run '^$$' -bench . -benchmem ./pkg/engine

release: export GOFLAGS := $(shell go env GOFLAGS) -trimpath
release: ## Build the archives, the chart and the krew manifest of VERSION into dist/.
	@hack/tools.sh helm
	$(WITH_TOOLS) hack/release.sh "$(VERSION)" dist

local-up: control-plane bin/local ## Leave a control plane with claimcheck running in LOCAL_DIR.
	@$(WITH_TOOLS) hack/local.sh up "$(LOCAL_DIR)"

local-down: ## Stop it.
	@hack/local.sh down "$(LOCAL_DIR)"
