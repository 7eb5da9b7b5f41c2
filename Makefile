# The entry points. CMake does the building; each target installs what it lacks.

BUILD ?= build
JOBS ?= $(shell nproc)
# A test spends much of its time waiting, so it takes this many to keep two cores busy.
TEST_WORKERS ?= 5
SANITIZE ?= OFF
WERROR ?= OFF
CMAKE_FLAGS ?=
KIT ?= $(BUILD)/gpu-check-kit
PREFIX ?= /usr/local
LIMITER = liballot-limiter.so
# How many states of each function the static analyser may explore. This is clang's own default.
ANALYSER_STATES ?= 225000
TIDY_ARGS = -fno-caret-diagnostics -Xclang -analyzer-config -Xclang max-nodes=$(ANALYSER_STATES)
# Debian's Python packages are for its own interpreter, which need not be first on PATH.
PYTHON ?= $(if $(wildcard /etc/debian_version),/usr/bin/python3,python3)
C_FILES = $(wildcard src/*/*.[ch] bench/*.c tests/*/*.[ch] tests/*/*/*.[ch])

export PYTHON
export ALLOT_BUILD := $(abspath $(BUILD))
export ALLOT_BIN := $(ALLOT_BUILD)/allot
MAKEFLAGS += --no-print-directory

configure = cmake -S . -B $(BUILD) --log-level=WARNING -DALLOT_SANITIZE=$(SANITIZE) \
	-DALLOT_WERROR=$(WERROR) -DCMAKE_RULE_MESSAGES=OFF $(CMAKE_FLAGS) $(1) >/dev/null

.PHONY: all demo test test-build test-node cluster bench gpu-check gpu-check-kit lint format clean

all:
	@scripts/install-packages build
	@$(call configure)
	@cmake --build $(BUILD) --parallel $(JOBS) --target allot allot-limiter

demo: all
	$(BUILD)/allot simulate examples/cluster

test: test-build
	$(PYTHON) -m pytest -n $(TEST_WORKERS) --dist loadfile $(PYTEST_FLAGS)

# Only root can run a real kubelet, so nobody else is given a container runtime.
test-build:
	@scripts/install-packages $(if $(filter 0,$(shell id -u)),node,test)
	@scripts/install-packages browser
	@scripts/install-packages fuzz
	@$(call configure,-DALLOT_TESTS=ON)
	@cmake --build $(BUILD) --parallel $(JOBS)

.PHONY: fuzz
fuzz:
	@scripts/install-packages fuzz
	$(PYTHON) -m testbed.fuzzer $(FUZZ_FLAGS)

.PHONY: promises
promises:
	@ALLOT_FULL_SIZE=1 $(MAKE) test BUILD=$(BUILD)/promises SANITIZE=ON \
		PYTEST_FLAGS="--promises $(PYTEST_FLAGS)"

test-node:
	@scripts/install-packages node
	@$(call configure,-DALLOT_TESTS=ON)
	@cmake --build $(BUILD) --parallel $(JOBS) --target allot allot-limiter stand-ins
	$(PYTHON) -m pytest tests/node $(PYTEST_FLAGS)

.PHONY: test-limiter limiter-release limiter-stand-ins
limiter-stand-ins:
	@scripts/install-packages test
	@$(call configure,-DALLOT_TESTS=ON)
	@cmake --build $(BUILD) --parallel $(JOBS) --target allot-limiter cuda-tenant stand-in-nvml

test-limiter: limiter-stand-ins
	$(PYTHON) -m pytest -n 3 tests/limiter $(PYTEST_FLAGS)

limiter-release:
	@scripts/install-packages build
	@$(PYTHON) -m testbed.limiter_release $(BUILD)/release

.PHONY: install deb image image-root manifests packaging-tools
install: packaging-tools
	@release/install $(BUILD) "$(DESTDIR)$(PREFIX)"

deb: packaging-tools
	@release/deb $(BUILD)

image: packaging-tools
	@$(PYTHON) release/image.py $(BUILD) $(IMAGE:%=--name %)

# For the Containerfile.
image-root: packaging-tools
	@$(PYTHON) release/image.py $(BUILD) --root-only

packaging-tools: all
	@scripts/install-packages package

manifests:
	@$(PYTHON) -m testbed.plain_manifests

cluster: all
	@scripts/install-packages test
	@$(PYTHON) -m testbed.cluster

bench: all limiter-stand-ins
	@scripts/install-packages $(if $(filter 0,$(shell id -u)),node,test)
	@cmake --build $(BUILD) --parallel $(JOBS) --target reclaim-plan core-scale load-dump
	$(PYTHON) -m bench $(BENCH_FLAGS)

.PHONY: soak
soak:
	@scripts/install-packages test
	@$(call configure,-DALLOT_TESTS=ON)
	@cmake --build $(BUILD) --parallel $(JOBS) --target allot fault-simulation
	$(PYTHON) -m soak $(SOAK_FLAGS)

# A machine with a GPU may have no compiler and no network, so this takes what is already built.
gpu-check:
	@test -x $(KIT)/allot || test -x $(BUILD)/allot || $(MAKE) all
	@python3 scripts/gpu_check.py $(firstword $(wildcard $(KIT)/allot) $(BUILD)/allot) $(CHECK_FLAGS)
	@python3 scripts/limiter_check.py $(firstword $(wildcard $(KIT)/$(LIMITER)) $(BUILD)/$(LIMITER))

gpu-check-kit: all
	@python3 scripts/gpu_check.py $(BUILD)/allot --pack $(KIT)
	@cp scripts/limiter_check.py $(BUILD)/$(LIMITER) $(KIT)
	@echo "and, with PyTorch: python3 $(notdir $(KIT))/limiter_check.py"

lint:
	@scripts/install-packages lint
	@$(call configure,-DALLOT_TESTS=ON)
	$(PYTHON) scripts/check_layers.py src
	@echo clang-format; clang-format --dry-run --Werror $(C_FILES)
	@echo clang-tidy; printf '%s\n' $(filter %.c,$(C_FILES)) | \
		xargs -P $(JOBS) -n 8 clang-tidy -p $(BUILD) --quiet $(addprefix --extra-arg=,$(TIDY_ARGS))
	linters=$$($(PYTHON) -m testbed.linters) && \
		"$$linters/ruff" check && "$$linters/ruff" format --check && "$$linters/mypy" && \
		"$$linters/biome" check --error-on-warnings

format:
	@scripts/install-packages lint
	@clang-format -i $(C_FILES)
	linters=$$($(PYTHON) -m testbed.linters) && "$$linters/ruff" format && \
		"$$linters/biome" format --write

clean:
	rm -rf $(BUILD)
