# RocksDB comes from ROCKSDB_PREFIX, or is installed into .deps from conda-forge.
# ROCKSDB=no builds with Go alone; ROCKSDB=required fails without it.
ROCKSDB_VERSION := 11.8.1
CONDA := $(shell command -v micromamba || command -v mamba || command -v conda)

ifneq ($(ROCKSDB),no)
ifneq ($(CONDA),)
ROCKSDB_PREFIX ?= $(CURDIR)/.deps/rocksdb
endif
else
override ROCKSDB_PREFIX :=
endif

ifneq ($(ROCKSDB_PREFIX),)
export CGO_CFLAGS := -O2 -I$(ROCKSDB_PREFIX)/include
export CGO_CXXFLAGS := $(CGO_CFLAGS)
export CGO_LDFLAGS := -L$(ROCKSDB_PREFIX)/lib -Wl,-rpath,$(ROCKSDB_PREFIX)/lib
export GOFLAGS := $(shell go env GOFLAGS) -tags=rocksdb
backend: $(ROCKSDB_PREFIX)/include/rocksdb/c.h
else ifeq ($(ROCKSDB),required)
backend:
	$(error RocksDB is required: set ROCKSDB_PREFIX, or install micromamba)
else
backend:
	@echo "Building without RocksDB. Install micromamba, or set ROCKSDB_PREFIX, to include it." >&2
endif

.DEFAULT_GOAL := build
.PHONY: backend build run test test-go test-tikv test-race test-s3 test-clients test-console console lint bench pgo

$(CURDIR)/.deps/rocksdb/include/rocksdb/c.h:
	$(CONDA) create -y -q -p $(CURDIR)/.deps/rocksdb --override-channels -c conda-forge 'rocksdb=$(ROCKSDB_VERSION)=*_default'

# TAGS=tikv adds the TiKV client, which a release has.
build: backend
	go build -tags='$(if $(ROCKSDB_PREFIX),rocksdb) $(TAGS)' -o bin/varo ./cmd/varo

run: build
	bin/varo start $(ARGS)

test: test-go test-tikv test-race test-clients test-console

POSTGRES_BIN ?= $(dir $(wildcard $(shell pg_config --bindir 2>/dev/null)/initdb))

test-go: backend
ifeq ($(POSTGRES_BIN),)
	@echo "Skipping the tests of several nodes, which need PostgreSQL. Install it, or set POSTGRES_BIN." >&2
endif
	go test ./...

test-tikv:
	go test -tags=tikv ./kv/tikv

test-race: backend
	go test -race -short ./kv/... ./live/...

SEAWEEDFS ?= $(CURDIR)/.deps/seaweedfs

$(CURDIR)/.deps/seaweedfs/bin/weed:
	$(CONDA) create -y -q -p $(CURDIR)/.deps/seaweedfs --override-channels -c conda-forge seaweedfs=4.18

# The backup's tests again, against a real S3 server.
test-s3: backend $(SEAWEEDFS)/bin/weed
	PATH="$(SEAWEEDFS)/bin:$$PATH" kv/backup/backuptest/s3.sh \
		go test -count=1 -short -run 'Store|Restore|Archive|Backlog|Prun|Encrypt' ./kv/backup/... ./cmd/varo

CLIENTS := server/clients
CONSOLE := server/console/web

%/node_modules: %/package-lock.json
	cd $* && npm ci --no-audit --no-fund && touch node_modules

ifneq ($(shell command -v npm),)
test-clients: build $(CLIENTS)/node_modules
	cd $(CLIENTS) && VARO_BIN=$(CURDIR)/bin/varo npm test
else
test-clients:
	@echo "Skipping the JavaScript SDK's tests, which need Node.js 26." >&2
endif

console: $(CONSOLE)/node_modules
	cd $(CONSOLE) && npm run build

CHROMIUM ?= $(shell command -v chromium)

ifneq ($(and $(CHROMIUM),$(shell command -v npm)),)
test-console: build $(CONSOLE)/node_modules
	cd $(CONSOLE) && CHROMIUM="$(CHROMIUM)" VARO_BIN=$(CURDIR)/bin/varo npm test
else
test-console:
	@echo "Skipping the console's tests, which need Node.js 26 and Chromium." >&2
endif

GOLANGCI_LINT := .deps/bin/golangci-lint

$(GOLANGCI_LINT):
	GOFLAGS= GOBIN=$(CURDIR)/.deps/bin go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.16.0

lint: backend $(GOLANGCI_LINT) $(CLIENTS)/node_modules $(CONSOLE)/node_modules
	@unformatted=$$(gofmt -l $$(git ls-files '*.go')); test -z "$$unformatted" || { echo "Not formatted: $$unformatted" >&2; exit 1; }
	go vet ./...
	$(GOLANGCI_LINT) run
	$(GOLANGCI_LINT) run --build-tags=tikv ./kv/tikv
	cd $(CLIENTS) && npm run lint
	cd $(CONSOLE) && npm run lint

bench: build
	go run ./bench -varo bin/varo $(ARGS)

# The profile that the compiler optimizes the server for.
pgo: build
	profiles=$$(mktemp -d) && go run ./bench -varo bin/varo -targets varo -duration 1s -profiles $$profiles && \
		go run ./bench/pgo $$profiles/*.pprof >$$profiles/merged && mv $$profiles/merged cmd/varo/default.pgo && rm -r $$profiles

include docker/dist.mk
