# The release, and the check of the manifests that deploy it. See docs/deploy.md.
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo unknown)
DIST_TAGS := rocksdb,tikv,grocksdb_no_link,netgo,osusergo

# conda-forge builds RocksDB with a newer C++ library than Debian's.
GCC_VERSION := 16.2.0
GCC_TARGET := $(shell uname -m)-conda-linux-gnu
GCC_PLATFORM := linux-$(subst x86_64,64,$(shell uname -m))
CONDA_LIBSTDCXX := $(CURDIR)/.deps/libstdcxx/lib/gcc/$(GCC_TARGET)/$(GCC_VERSION)/libstdc++.a
LIBSTDCXX ?= $(CONDA_LIBSTDCXX)

DEPLOY_TOOLS ?= $(CURDIR)/.deps/deploy

conda-install = $(or $(CONDA),$(error Install micromamba, which is needed to fetch $(2))) \
	create -y -q -p $(1) --override-channels -c conda-forge $(2)

.PHONY: dist test-deploy

$(CONDA_LIBSTDCXX):
	$(call conda-install,$(CURDIR)/.deps/libstdcxx,libstdcxx-devel_$(GCC_PLATFORM)=$(GCC_VERSION))

ifeq ($(ROCKSDB_PREFIX),)
dist:
	$(error A release includes RocksDB: install micromamba, or set ROCKSDB_PREFIX and LIBSTDCXX)
else
dist: backend $(LIBSTDCXX)
	VERSION='$(VERSION)' TAGS=$(DIST_TAGS) ROCKSDB_PREFIX=$(ROCKSDB_PREFIX) LIBSTDCXX=$(LIBSTDCXX) docker/dist.sh
endif

$(DEPLOY_TOOLS)/bin/kube-apiserver:
	$(call conda-install,$(DEPLOY_TOOLS),kubernetes-server kubernetes-client etcd docker-compose jq)

test-deploy: $(DEPLOY_TOOLS)/bin/kube-apiserver
	PATH="$(DEPLOY_TOOLS)/bin:$$PATH" docker/check.sh
