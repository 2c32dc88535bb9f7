LOCAL_DIR ?= .local
VERSION ?=

export CGO_ENABLED := 0
# Recipes that start a control plane find its binaries here.
WITH_TOOLS := PATH="$(CURDIR)/bin:$(CURDIR)/.tools/bin:$$PATH" KUBEBUILDER_ASSETS="$(CURDIR)/.tools/bin" CLAIMCHECK_BINARY="$(CURDIR)/bin/claimcheck" CLAIMCHECK_RACE_BINARY="$(CURDIR)/bin/claimcheck-race"
CONTROL_PLANE := etcd kube-apiserver kube-controller-manager kube-scheduler kubectl
KUBERNETES_VERSIONS := 1.30.3 1.31.4 1.32.3 1.33.4 1.34.3
NODE_PROGRAMS := kubelet kube-proxy kubeadm containerd helm
BUILD := go build -ldflags "-s -w -X github.com/claimcheck/claimcheck/internal/version.release=$(VERSION)"

.PHONY: help build demo test test-unit test-cluster test-oldest test-versions test-velero test-node test-node-velero verify generate bench image install release local-up local-down control-plane FORCE

help: ## List these commands.
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "make %-16s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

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

test: $(if $(PACKAGES),,test-unit) test-cluster $(if $(PACKAGES),,test-oldest) ## Run what CI runs, or the tests in PACKAGES. TEST_FLAGS go to go test.

# Vetting is left to verify.
test-unit: ## Run the tests that need no control plane, with the race detector.
	CGO_ENABLED=1 go test -vet off -race $$(go list ./internal/... ./pkg/... | grep -v /pkg/testenv) $(TEST_FLAGS)
	cd plugins/velero && CGO_ENABLED=1 go test -vet off -race . $(TEST_FLAGS)

# One package at a time, since each starts control planes.
test-cluster: control-plane bin/local bin/claimcheck-race
	@hack/tools.sh helm promtool cyclonedx-gomod
	$(WITH_TOOLS) go test -vet off -count 1 -p 1 -parallel 3 -timeout 20m $(or $(PACKAGES),./pkg/testenv $$(go list ./test/... | grep -v /test/node)) $(TEST_FLAGS)

# $(call on-version,VERSION,FLAGS) runs the end-to-end tests on that Kubernetes.
on-version = KUBERNETES=$(1) hack/tools.sh $(filter-out kubectl,$(CONTROL_PLANE)) && \
	$(WITH_TOOLS) KUBEBUILDER_ASSETS="$(CURDIR)/.tools/$(1)/bin" go test -vet off -count 1 -p 1 -parallel 3 ./pkg/testenv ./test/e2e $(2)

test-oldest: control-plane
	$(call on-version,$(firstword $(KUBERNETES_VERSIONS)),-skip 'Hold|OthersGet|AnOwnersClaim' $(TEST_FLAGS))

test-versions: control-plane ## Run the end-to-end tests on every supported Kubernetes.
	for version in $(KUBERNETES_VERSIONS); do echo "Kubernetes $$version"; $(call on-version,$$version,$(TEST_FLAGS)) || exit; done

test-node: control-plane ## Install, upgrade and disturb the real Pods on a contained node. Needs root.
	@hack/tools.sh $(NODE_PROGRAMS)
	$(WITH_TOOLS) go test -vet off -count 1 -timeout 30m ./test/node $(TEST_FLAGS)

test-node-velero: control-plane bin/velero bin/velero-test-storage ## Restore real data with Velero on such a node. Needs root.
	@hack/tools.sh $(NODE_PROGRAMS)
	go build -C plugins/velero/test/server -o $(CURDIR)/bin/ github.com/vmware-tanzu/velero/cmd/velero-restore-helper
	go build -C plugins/velero/test/csi -o $(CURDIR)/bin/ . tool
	cd plugins/velero && $(WITH_TOOLS) go test -vet off -count 1 -timeout 30m ./test/onnode $(TEST_FLAGS)

test-velero: control-plane bin/velero bin/velero-plugin-claimcheck bin/velero-test-storage ## Back up and restore with a real Velero server.
	cd plugins/velero && $(WITH_TOOLS) go test -count 1 ./test $(TEST_FLAGS)

verify: ## Lint, vet, and check that generated files are current.
	@hack/tools.sh helm golangci-lint actionlint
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

# Without the paths of this machine, the same source gives the same programs.
image install release: export GOFLAGS := $(shell go env GOFLAGS) -trimpath

image: ## Build the images into dist/. With IMAGE=REPOSITORY, push them too.
	@hack/image.sh server dist
	@hack/image.sh velero-plugin dist

install: bin/kubectl-claimcheck ## Push the server's image to IMAGE, and install it in kubectl's cluster. HELM_FLAGS go to Helm.
	@hack/tools.sh helm kubectl
	@$(WITH_TOOLS) hack/install.sh $(HELM_FLAGS)

release: ## Build the archives, images, chart, bills of materials and checksums of VERSION into dist/.
	@hack/tools.sh helm cyclonedx-gomod
	$(WITH_TOOLS) hack/release.sh "$(VERSION)" dist

local-up: control-plane bin/local ## Leave a control plane with claimcheck running in LOCAL_DIR.
	@$(WITH_TOOLS) hack/local.sh up "$(LOCAL_DIR)"

local-down: ## Stop it.
	@hack/local.sh down "$(LOCAL_DIR)"
