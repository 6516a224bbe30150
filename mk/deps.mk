# Set-up on Debian: system packages through apt, Python's into .venv, and the peers of
# `make bench` into .peers. Other goals on the command line are made afterwards.
BUILD_PACKAGES := gcc libc6-dev binutils pkg-config llvm-$(LLVM_VERSION)-dev libisl-dev libffi-dev \
    libsleef-dev libpthreadpool-dev libvulkan-dev spirv-headers
TEST_PACKAGES  := g++ gdb git check llvm-$(LLVM_VERSION)-tools mlir-22-tools libmlir-22-dev \
    python3-dev python3-venv spirv-tools mesa-vulkan-drivers \
    bochs bochs-term qemu-user gcc-aarch64-linux-gnu libc6-dev-arm64-cross
LINT_PACKAGES  := clang-format-22 clang-tidy-22
FUZZ_PACKAGES  := clang-22 libclang-rt-22-dev
BENCH_PACKAGES := libxsmm-dev

APT   = $(if $(filter 0,$(shell id -u)),,sudo) env DEBIAN_FRONTEND=noninteractive apt-get -qq
CONDA ?= micromamba

deps: ## install what the build, the tests and the linters need (Debian)
	$(APT) update
	$(APT) install --no-install-recommends $(BUILD_PACKAGES) $(TEST_PACKAGES) $(LINT_PACKAGES) \
	    $(FUZZ_PACKAGES)
	python3 -m venv .venv
	.venv/bin/pip install --quiet --requirement tests/requirements.txt

bench-deps: deps ## install the peers of `make bench` too (needs micromamba, or CONDA=conda)
	$(APT) install --no-install-recommends $(BENCH_PACKAGES)
	$(CONDA) create --yes --quiet --prefix $(CURDIR)/.peers --channel conda-forge \
	    openblas 'onednn>=3=omp*'

SETUP_GOALS := $(filter deps bench-deps,$(MAKECMDGOALS))
LATER_GOALS := $(filter-out $(SETUP_GOALS),$(MAKECMDGOALS))

$(LATER_GOALS): later-goals
	@:

later-goals: $(SETUP_GOALS)
	@$(MAKE) --jobs=$(shell nproc) $(LATER_GOALS)

.PHONY: deps bench-deps later-goals $(LATER_GOALS)
