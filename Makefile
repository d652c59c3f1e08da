# Programs that the tests and the linter need are installed here, from conda-forge.
TOOLS := $(CURDIR)/.tools
CONDA := $(firstword $(foreach c,micromamba mamba conda,$(shell command -v $(c))))
export PATH := $(TOOLS)/bin:$(PATH)

# upkeep runs no Go plugin. With cgo, Kustomize's support for them keeps the linker from dropping unused code.
export GOFLAGS += -tags=kustomize_disable_go_plugin_support

# Tests on public projects' manifests look here, and skip without it (see docs/testing.md).
export UPKEEP_UPSTREAM ?= $(abspath $(firstword $(wildcard ../upstream ../*/upstream)))

.PHONY: build install demo test test-race test-all e2e-kubeadm chaos bench lint schemas promise screenshots

build:
	go build -o bin/upkeep ./cmd/upkeep

install:
	go install ./cmd/upkeep

demo: build
	bin/upkeep demo

test test-race test-all: $(TOOLS)/bin/kustomize $(TOOLS)/bin/helm $(TOOLS)/bin/sops $(TOOLS)/bin/actionlint

# Tests are short of CPU before they are of memory.
test test-race test-all: export GOGC ?= 300

# The sandbox installs its own programs. The end-to-end tests build the binary
# themselves, which Go's test cache cannot see: hence -count=1.
test:
	go test -count=1 -timeout 30m ./...

test-race:
	UPKEEP_TEST_RACE=1 go test -race -count=1 -timeout 60m ./...

test-all:
	UPKEEP_TEST_ALL=1 go test -count=1 -timeout 60m ./...

# Real kubeadm nodes in namespaces of their own. It needs root; see docs/testing.md.
e2e-kubeadm:
	UPKEEP_LAB=1 go test -count=1 -v -timeout 120m ./fixtures/lab

# Upgrades under at least FAULTS faults, from SEED or a random one, and then mutants; see docs/faults.md.
chaos:
	go test -count=1 -v -timeout 0 ./fixtures/chaos -faults $(or $(FAULTS),200) -seed $(or $(SEED),0)

# The tables of docs/performance.md; BENCH picks workloads, as in BENCH=Yardstick.
bench: $(TOOLS)/bin/kubectl
	go test -timeout 0 ./fixtures/bench -run '^$$' -bench '$(or $(BENCH),.)' -benchtime 1x -rounds $(or $(ROUNDS),3)

# Writes docs/schemas from the Go types.
schemas:
	go test ./source/internal/fleet -run TestSchemasAreCurrent -update

# Adds new Go names, commands and flags to those that must be kept; see docs/compatibility.md.
promise:
	UPKEEP_PROMISE=1 go test -count=1 ./fixtures ./fixtures/e2e -run 'TestEvery.*IsKept'

# Writes the web page's pictures in docs. It needs chromium, and looks best with the font Inter.
screenshots:
	go test -count=1 ./fixtures/e2e -run TestWebPictures -screenshots

# The linter's shared cache would replay findings under another checkout's paths.
lint: export GOLANGCI_LINT_CACHE := $(TOOLS)/lint-cache
lint: $(TOOLS)/bin/golangci-lint
	@files=$$(gofmt -l cmd clusters fixtures reconcile render source); test -z "$$files" || { echo "run gofmt -w on: $$files"; exit 1; }
	go vet ./...
	$(TOOLS)/bin/golangci-lint run

# tool NAME, VERSION, GO PACKAGE[, CONDA PACKAGE]: conda-forge has builds; without it, Go makes one, or it must be on PATH.
define tool
$(TOOLS)/bin/$(1):
ifneq ($(CONDA),)
	$(CONDA) create -y -q -p $(TOOLS)/$(1) --override-channels -c conda-forge $(or $(4),$(1))=$(2)
	mkdir -p $(TOOLS)/bin && ln -sf ../$(1)/bin/$(1) $$@
else
	$(if $(3),GOBIN=$(TOOLS)/bin go install $(3)@v$(2),command -v $(1))
endif
endef
$(eval $(call tool,kustomize,5.8.1,sigs.k8s.io/kustomize/kustomize/v5))
$(eval $(call tool,helm,4.2.0,helm.sh/helm/v4/cmd/helm,kubernetes-helm))
$(eval $(call tool,sops,3.13.1,github.com/getsops/sops/v3/cmd/sops,go-sops))
$(eval $(call tool,kubectl,1.34.3,,kubernetes-client))
$(eval $(call tool,golangci-lint,2.12.2,github.com/golangci/golangci-lint/v2/cmd/golangci-lint))
$(eval $(call tool,actionlint,1.7.12,github.com/rhysd/actionlint/cmd/actionlint))
