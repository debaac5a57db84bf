# What `make demo` needs, and what `make test` needs besides.
DEMO_PACKAGES = gcc libc6-dev gcc-12-offload-amdgcn
PACKAGES = $(DEMO_PACKAGES) g++ gfortran gdb tmux man-db dwz libc6-dbg python3.11-dbg \
	llvm-19 clang-19 lld-19 clang-tools-19 libomp-19-dev hipcc zip unzip \
	openmpi-bin libopenmpi-dev
BENCH_PACKAGES = time oclgrind ocl-icd-opencl-dev librados2-dbg
LINT_PACKAGES = cppcheck flake8 g++ gfortran mypy shellcheck

WAVEBREAK = $(or $(CARGO_TARGET_DIR),target)/debug/wavebreak
RELEASE = $(or $(CARGO_TARGET_DIR),target)/release/wavebreak
OFFLOAD = -no-pie -fopenmp -foffload=amdgcn-amdhsa -foffload-options=-march=gfx906

.PHONY: soak bench fuzz dist vsix test-packages demo demo-packages test test-oracles test-openmp-oracles test-dbgapi test-hardware lint

# The demo and the tests are written for the simulator, even on a machine with a GPU.
export WAVEBREAK_GPU = sim

demo: build/saxpy build/mesh
	cargo build --locked --package wavebreak
	@printf '\n== From a host parallel region into the kernel, and on to the result\n\n'
	$(WAVEBREAK) -batch -nx -x examples/saxpy.wavebreak build/saxpy
	@printf '\n== Two mistakes in map clauses\n\n'
	$(WAVEBREAK) check build/mesh; test $$? = 66

demo-packages:
	@scripts/install-packages $(DEMO_PACKAGES)

build/%: examples/%.c | demo-packages
	@mkdir -p build
	gcc -g -O0 $(OFFLOAD) $< -o $@

test:
	@scripts/install-packages $(PACKAGES)
	@scripts/install-node-packages --omit=dev
	cargo test --locked --workspace

# The soak tests at their full counts, and then the end-to-end tests over and over.
soak:
	@scripts/install-packages $(PACKAGES)
	WAVEBREAK_SOAK=full cargo test --locked --workspace --test soak -- --show-output
	scripts/repeat-under-load 20 cargo test --locked --workspace --test e2e -- --quiet

# Tests with toolchains that Debian 12 lacks. It needs root for debootstrap, and micromamba.
ORACLES = $(CURDIR)/build/oracles

test-oracles: test-openmp-oracles test-dbgapi $(ORACLES)/hip6 $(ORACLES)/debian13
	@scripts/install-packages $(PACKAGES)
	WAVEBREAK_ORACLES=$(ORACLES) cargo test --locked --workspace --features sim/oracles --test sim newer_toolchains

# Those that need only micromamba: conda-forge's libgomp 9 to 16, and LLVM's runtime with symbols.
test-openmp-oracles:
	@scripts/install-packages $(PACKAGES)
	scripts/install-oracles $(ORACLES)
	WAVEBREAK_ORACLES=$(ORACLES) cargo test --locked --workspace --test oracles

# The GPU scenarios through AMD's debugger library, on the simulator.
DBGAPI = $(ORACLES)/dbgapi/librocm-dbgapi.so

test-dbgapi: $(DBGAPI)
	@scripts/install-packages $(PACKAGES) libdrm-common
	WAVEBREAK_ORACLES=$(ORACLES) cargo test --locked --workspace --test dbgapi
	WAVEBREAK_DBGAPI=$(DBGAPI) scripts/test-scenarios sim-dbgapi

# The same on this machine's GPU, as in `make test-hardware ARCH=gfx90a`.
test-hardware:
	@scripts/install-packages $(PACKAGES)
	WAVEBREAK_TEST_ARCH=$(ARCH) scripts/test-scenarios hardware

$(DBGAPI):
	scripts/install-dbgapi $(@D)

$(ORACLES)/hip6:
	micromamba create -y -p $@ -c conda-forge hip-runtime-amd=6.3.3 rocm-device-libs=6.4.3

$(ORACLES)/debian13:
	@scripts/install-packages debootstrap
	debootstrap --variant=minbase --include=gcc,g++,gfortran,libc6-dev,gcc-14-offload-amdgcn trixie $@.part
	mv $@.part $@

# Needs micromamba. Any other gdb or lldb on PATH joins in.
BENCHMARKS = host simulator check waves omp_threads merge

bench:
	@scripts/install-packages $(PACKAGES) $(BENCH_PACKAGES)
	scripts/install-oracles $(ORACLES)
	cargo build --locked --release --package wavebreak
	for name in $(BENCHMARKS); do bench/$$name.py $(RELEASE) || exit; done

# As in `make fuzz TARGET=expressions SECONDS=600`. Without a name, each target gets that long.
SECONDS = 60

fuzz:
	@scripts/install-packages $(PACKAGES)
	cargo build --locked --package wavebreak
	scripts/fuzz $(WAVEBREAK) $(SECONDS) $(TARGET)

# A Debian package, in build/.
dist:
	@scripts/install-packages dpkg-dev gcc libc6-dev
	cargo build --locked --release --package wavebreak
	scripts/build-deb $(RELEASE) build

# The extension for VS Code.
vsix:
	@scripts/install-packages zip
	@scripts/build-vsix build/wavebreak.vsix

# Two release builds of the last commit, from nothing.
test-packages:
	@scripts/install-packages git
	scripts/test-packages

lint:
	@scripts/install-packages $(LINT_PACKAGES)
	cargo fmt --all --check
	cargo check --locked --workspace
	cargo clippy --locked --workspace --all-targets --features fuzz/libfuzzer -- -D warnings
	scripts/lint-other-languages
