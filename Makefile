# Every target does its own set-up. Needs a C++20 compiler and Python 3.11 or newer.
export ORT_DISABLE_TELEMETRY := 1
export HF_HUB_DISABLE_TELEMETRY := 1
export PATH := $(PATH):$(CURDIR)/.venv/bin

PYTHON ?= python3
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
CMAKE_FLAGS ?=
PY := .venv/bin/python
FETCH := $(PY) scripts/fetch.py
# The Python module needs Python's headers, which some systems package apart.
MODULE := $(if $(wildcard $(shell $(PYTHON) -c 'import sysconfig; print(sysconfig.get_path("include"))')/Python.h),whereon_module)
$(if $(MODULE),,$(warning Python.h is missing (python3-dev): the Python package is neither built nor tested))
# The candle backend needs Rust 1.95. For tests alone, CANDLE_PROFILE=quick builds it in half the time.
CANDLE := $(if $(shell cargo --version 2>/dev/null | grep -E '^cargo 1\.(9[5-9]|[0-9]{3})'),whereon_candle)
CANDLE_PROFILE ?= release
# The tests' own code need not be fast, and compiles in half the time.
DEVELOP := -DWHEREON_TESTS=ON -DWHEREON_TEST_FLAGS=-O0 \
           -DWHEREON_PYTHON=$(if $(MODULE),ON,OFF) -DPython_EXECUTABLE=$(CURDIR)/$(PY)
BACKENDS := -DWHEREON_TRACT=ON -DWHEREON_OPENVINO=ON \
            -DWHEREON_CANDLE=$(if $(CANDLE),ON,OFF) -DWHEREON_CANDLE_PROFILE=$(CANDLE_PROFILE)
OWN_CACHE := XDG_CACHE_HOME=$(CURDIR)/build/cache XDG_DATA_HOME=$(CURDIR)/build/data
RUNTIMES := onnxruntime-1.19 onnxruntime-1.20 onnxruntime-1.22 onnxruntime-1.27 onnxruntime-node \
            onnxruntime-gpu onnxruntime-openvino onnxruntime-openvino-1.22 plugins lavapipe
# CMake comes from PyPI where the system has none, or one older than 3.24.
CMAKE := $(if $(shell cmake --version 2>/dev/null | grep -E 'version (3\.(2[4-9]|3)|[4-9])'),cmake,.venv/bin/cmake)
GENERATOR := $(if $(shell command -v ninja),-G Ninja,$(if $(filter cmake,$(CMAKE)),,-G Ninja))
# A build folder that plain `make` begins is for editing, and compiles each file alone. One that CI
# or another target begins is wanted soon, and compiles each part as one file, as packages do.
FRESH := $(GENERATOR) -DWHEREON_UNITY=$(if $(CI)$(filter-out build,$(MAKECMDGOALS)),ON,OFF)
VARIANT := $(GENERATOR) --log-level=WARNING -DWHEREON_TESTS=ON -DCMAKE_BUILD_TYPE=Debug \
           -DWHEREON_DEPS_DIR=$(CURDIR)/build/deps
QUICK := -OnAccelerator.*:Soak.*

.PHONY: build configure crate demo test test-sanitize test-sanitize-library test-gpu test-clients test-programs test-parity test-mutation \
        test-differential test-separate test-install test-threads fuzz soak windows arm64 macos test-windows test-arm64 \
        candle-cuda candle-metal conformance bench lint format lock clean

build: configure
	$(CMAKE) --build build -j $(JOBS) --target whereon whereon_command $(MODULE) $(CANDLE)

configure: .venv/.onnxruntime .venv/.numpy $(if $(filter cmake,$(CMAKE)),,.venv/.cmake)
	@$(CMAKE) -B build $(if $(wildcard build/CMakeCache.txt),,$(FRESH)) --log-level=WARNING \
	    $(DEVELOP) $(BACKENDS) $(CMAKE_FLAGS)
	@echo '$(CURDIR)/build/python' > "$$($(PY) -c 'import site; print(site.getsitepackages()[0])')/whereon.pth"

demo: configure build/minilm/sentence.json
	$(CMAKE) --build build -j $(JOBS) --target whereon_command
	build/bin/whereon run build/minilm -i build/minilm/sentence.json -o build/minilm/embedding.npz
	@$(PY) scripts/minilm.py compare build/minilm

# Downloading goes on beside the build.
test: configure
	@$(MAKE) --no-print-directory -j 2 programs applications
	$(CMAKE:cmake=ctest) --test-dir build -j $(JOBS) --output-on-failure --progress --no-tests=error -FA test_data
	$(PY) -m pytest -n $$(($(JOBS) + 1)) --dist worksteal $(if $(MODULE)$(CI),,--ignore tests/python --ignore tests/parity --ignore tests/programs)

test-sanitize: test-sanitize-library
	$(CMAKE) --build build/sanitize -j $(JOBS) --target whereon_command whereon_on_fake_machine
	$(OWN_CACHE) build/sanitize/bin/whereon_tests --gtest_brief=1 --gtest_filter='Tools*'
	$(PY) -m pytest -n $(JOBS) --dist worksteal --suite sanitized --ignore tests/python --ignore tests/parity

# The leak checker of GCC 13 and older now and then misreads thread-local storage, and crashes.
test-sanitize test-sanitize-library: export ASAN_OPTIONS := intercept_tls_get_addr=0

SANITIZE ?= address,undefined

# Also the build with the other choices: a linked runtime, and an accelerator left out.
# OpenVINO loads a library with RTLD_DEEPBIND, which the sanitizers refuse.
test-sanitize-library: configure test-data
	@mkdir -p build/linked && ln -sf $(CURDIR)/build/deps/onnxruntime/onnxruntime/capi/libonnxruntime.so.* \
	    build/linked/libonnxruntime.so.1
	@$(CMAKE) -B build/sanitize $(VARIANT) -DWHEREON_WERROR=ON -DCMAKE_CXX_FLAGS_DEBUG=-g1 \
	    -DWHEREON_SANITIZE=$(SANITIZE) -DWHEREON_WITH_METAL=OFF -DWHEREON_WITH_XNNPACK=OFF \
	    -DWHEREON_ORT=system -DWHEREON_ORT_LINK=$(CURDIR)/build/linked/libonnxruntime.so.1
	MAKEFLAGS= $(CMAKE) --build build/sanitize -j $(JOBS) --target whereon_tests
	$(OWN_CACHE) build/sanitize/bin/whereon_tests --gtest_brief=1 --gtest_filter='$(QUICK):Tools*:*openvino'

test-separate: build
	$(PY) scripts/separate.py build $(JOBS)

# libFuzzer on each parser for FUZZ_SECONDS, JOBS at a time. What it finds belongs in tests/fuzz/found.
FUZZ_SECONDS ?= 600
FUZZ_TARGETS ?= settings tensors model library cgroup host profile
FUZZ_CXX ?= clang++-16
fuzz: configure test-data
	@scripts/need.sh $(FUZZ_CXX) clang-16 libclang-rt-16-dev
	@$(CMAKE) -B build/fuzz $(VARIANT) -DCMAKE_CXX_COMPILER=$(FUZZ_CXX) -DCMAKE_CXX_FLAGS_DEBUG="-O1 -g1" \
	    -DWHEREON_SANITIZE=address,undefined,fuzzer-no-link
	$(CMAKE) --build build/fuzz -j $(JOBS) --target whereon_fuzzer
	@$(MAKE) --no-print-directory -k -j $(JOBS) $(FUZZ_TARGETS:%=fuzz-%)

fuzz-%:
	@mkdir -p build/fuzz/$*
	@FUZZ_TARGET=$* FUZZ_CORPUS=build/fuzz/$* build/fuzz/bin/whereon_fuzzer build/fuzz/$* -timeout=10 \
	    -max_total_time=$(FUZZ_SECONDS) -malloc_limit_mb=512 -artifact_prefix=build/fuzz/$*- 2> build/fuzz/$*.log \
	    || { grep -v '^#' build/fuzz/$*.log | tail -n 40; false; }
	@echo "$*: $$(tail -n 1 build/fuzz/$*.log)"

# On ONNX Runtime alone: the other backends' own locks cannot be seen from outside.
test-threads: configure test-data
	@$(CMAKE) -B build/threads $(VARIANT) -DCMAKE_CXX_FLAGS_DEBUG=-g1 -DWHEREON_SANITIZE=thread
	$(CMAKE) --build build/threads -j $(JOBS) --target whereon_tests
	$(OWN_CACHE) build/threads/bin/whereon_tests \
	    --gtest_brief=1 --gtest_filter='Load.*:Limits.*:*Thread*-Fork.*:*tract:*candle:*openvino'

soak: build test-data
	$(CMAKE) --build build -j $(JOBS) --target whereon_tests
	$(OWN_CACHE) build/bin/whereon_tests --gtest_filter='Soak.*'
	$(PY) -m pytest -s --suite soak

# Cross builds, into build/windows, build/arm64 and build/macos.
windows arm64 macos: $(if $(filter cmake,$(CMAKE)),| $(PY),.venv/.cmake)
	@$(FETCH) unpack build/deps zig
	@$(CMAKE) -B build/$@ $(GENERATOR) --log-level=WARNING --toolchain cmake/zig.cmake -DWHEREON_TARGET=$@ \
	    -DWHEREON_DEPS_DIR=$(CURDIR)/build/deps $(CMAKE_FLAGS)
	$(CMAKE) --build build/$@ -j $(JOBS) --target whereon whereon_command

EMULATOR_windows := wine wine wine64
EMULATOR_arm64 := qemu-aarch64 qemu-user
test-windows test-arm64: test-%: % test-data
	@scripts/need.sh $(EMULATOR_$*)
	@$(if $(filter arm64,$*),scripts/need.sh /usr/aarch64-linux-gnu/lib/libstdc++.so.6 libstdc++6-arm64-cross)
	@scripts/need.sh /usr/src/googletest googletest
	@$(CMAKE) -B build/$* --log-level=WARNING -DWHEREON_TESTS=ON -DWHEREON_GTEST_SOURCE=/usr/src/googletest/googletest \
	    -DWHEREON_TEST_FLAGS="-O0 -fno-sanitize=undefined" # which Zig adds to -O0
	$(CMAKE) --build build/$* -j $(JOBS)
	$(PY) -m pytest tests/platforms --suite $*

# ONNX's node tests on every backend; UPDATE=--update rewrites the lists of known failures.
conformance: build .venv/.test
	$(PY) tests/conformance/run.py $(UPDATE) ort tract openvino $(if $(CANDLE),candle)

# Needs an NVIDIA GPU whose driver runs CUDA 13.
test-gpu: configure test-data
	@$(FETCH) unpack build/deps nvidia
	$(CMAKE) --build build -j $(JOBS)
	$(PY) -m pytest --suite gpu tests/command

# candle for NVIDIA's GPUs, into build/candle-cuda. Needs no GPU. CUDA_COMPUTE_CAP=90 is for an H100.
CUDA_COMPUTE_CAP ?= 80
CUDA := $(CURDIR)/build/deps/cuda-compiler
CANDLE_CARGO = cd src/backends/candle/rust && PROTOC=$(CURDIR)/build/deps/protoc/bin/protoc \
               CARGO_TARGET_DIR=$(CURDIR)/build/$@
candle-cuda: | $(PY)
	@$(FETCH) unpack build/deps protoc cuda-compiler
	$(CANDLE_CARGO) PATH=$(CUDA)/bin:$(CUDA)/nvvm/bin:$$PATH CUDA_HOME=$(CUDA)/targets/x86_64-linux \
	    CUDA_COMPUTE_CAP=$(CUDA_COMPUTE_CAP) cargo build --locked --profile $(CANDLE_PROFILE) --features cuda

# Type-checks candle's Metal code on any system.
candle-metal: | $(PY)
	@$(FETCH) unpack build/deps protoc
	rustup target add aarch64-apple-darwin
	$(CANDLE_CARGO) cargo check --locked --target aarch64-apple-darwin --features metal

# Downloads PyTorch, for silero-vad.
test-clients: build test-data
	@$(FETCH) beside build clients more-clients other-wheel
	$(PY) -m pytest --suite clients

# Unchanged programs in Node, Java, Go, C# and Rust.
test-programs: build test-data
	@scripts/need.sh javac default-jdk-headless
	@scripts/need.sh mvn maven
	@scripts/need.sh go golang
	@scripts/need.sh /usr/include/openssl/ssl.h libssl-dev pkg-config
	@$(FETCH) beside build transformers-js java-program go-program sherpa
	@$(FETCH) unpack build/deps minilm-config dotnet
	$(CMAKE) --build build -j $(JOBS) --target whereon_static
	$(PY) -m pytest --suite programs

# Many more programs than `make test` tries, and on the oldest runtime too.
test-parity: build test-data
	@$(FETCH) beside build oldest gpu-package
	$(PY) -m pytest -n $(JOBS) --suite parity

# Damages MiniLM in many small ways, and counts what verify catches.
test-mutation: build test-data
	$(PY) -m pytest -s --suite mutation

# Thousands of generated graphs, against plain onnxruntime. SEEDS=5000:9000 chooses others.
test-differential: build test-data
	@$(FETCH) beside build oldest
	$(PY) -m pytest -n $(JOBS) --suite differential tests/differential $(SEEDS:%=--seeds %)

# Builds whereon six times, with pip, with cargo and in another project; twice from the last commit.
test-install: build test-data
	@$(FETCH) beside build freezer
	$(PY) -m pytest --suite install tests/python/test_packaging.py tests/test_rust.py tests/test_consumers.py

# The Rust crate with all of its C++ and headers, into build/crate/package.
crate: | $(PY)
	$(PY) scripts/crate.py package build/crate

.PHONY: programs applications
programs:
	MAKEFLAGS= $(CMAKE) --build build -j $(JOBS)

applications:
	@MAKEFLAGS= $(MAKE) --no-print-directory test-data
	@$(FETCH) beside build clients node-program other-wheel ray server

.PHONY: test-data
test-data: .venv/.test build/minilm/sentence.json
	@$(FETCH) unpack build/deps onnxruntime $(RUNTIMES)
	@$(PY) tests/models.py build/test-models

# About an hour; SECTIONS="load process" chooses among the targets' sections. Downloads PyTorch.
bench: configure test-data
	@$(FETCH) beside build clients peers server exporter chroma transformers-js
	@$(FETCH) unpack build/deps minilm-config
	PYTHONPATH=build/exporter/site-packages:build/peers/site-packages $(PY) bench/zoo.py
	$(CMAKE) --build build -j $(JOBS) --target whereon_module whereon_bench $(CANDLE)
	build/bin/whereon_bench build/minilm/onnx/model.onnx build/test-models/relu.onnx build/bin/whereon
	$(PY) bench/python_calls.py
	$(PY) bench/programs.py
	$(PY) bench/scaling.py
	$(PY) bench/pools.py
	$(PY) bench/targets.py $(SECTIONS)

SOURCES = $(shell git ls-files -co --exclude-standard '*.cpp' '*.hpp' '*.h' '*.c')
RUSTFMT = rustfmt --edition 2024 --config-path rust tests/rust/*/main.rs

lint: configure .venv/.lint .venv/.test .venv/.demo
	@.venv/bin/clang-format --dry-run --Werror $(SOURCES)
	.venv/bin/ruff format --check
	.venv/bin/ruff check
	.venv/bin/mypy
	@$(FETCH) unpack build/deps actionlint zig
	build/deps/actionlint/bin/actionlint -shellcheck= -pyflakes= .github/workflows/*.yml
	$(if $(CANDLE),MAKEFLAGS= $(CMAKE) --build build --target whereon_clippy)
	$(if $(CANDLE),cd rust && cargo fmt --check && DOCS_RS=1 CARGO_TARGET_DIR=../build/rust \
	    cargo clippy --locked --quiet --all-targets --all-features -- -D warnings)
	$(if $(CANDLE),$(RUSTFMT) --check)
	@$(CMAKE) -B build/lint $(GENERATOR) --log-level=WARNING $(DEVELOP) -DWHEREON_DEPS_DIR=$(CURDIR)/build/deps \
	    -DCMAKE_DISABLE_PRECOMPILE_HEADERS=ON
	$(PY) scripts/tidy.py build/lint build/deps $(JOBS)

format: .venv/.lint
	@.venv/bin/clang-format -i $(SOURCES)
	.venv/bin/ruff check --quiet --fix-only
	.venv/bin/ruff format
	$(if $(CANDLE),cd src/backends/candle/rust && cargo fmt)
	$(if $(CANDLE),cd rust && cargo fmt)
	$(if $(CANDLE),$(RUSTFMT))

# After a pin in dependencies.ini has changed.
lock: .venv/.uv .venv/.demo
	$(PY) scripts/lock.py

clean:
	rm -rf build .venv

build/minilm/sentence.json: scripts/minilm.py dependencies.lock | .venv/.demo .venv/.numpy .venv/.onnxruntime
	$(PY) scripts/minilm.py prepare build/minilm

$(PY):
	$(PYTHON) -m venv .venv

.PRECIOUS: .venv/.%
.venv/.%: dependencies.ini | $(PY)
	$(FETCH) install $*
	@touch $@
