# A thin front to CMake. With MLIR_DIR set, that MLIR is used and no package is installed.
BUILD ?= build
CMAKE_FLAGS ?=
BENCH_FLAGS ?=
DIFFERENTIAL_FLAGS ?=

ifdef MLIR_DIR
INSTALL := :
PYTHON ?= python3
else
INSTALL := tools/setup/packages.sh
# Debian's lit and NumPy belong to Debian's own Python.
PYTHON ?= /usr/bin/python3
endif
BUILD_QUIETLY := tools/setup/quietly.sh build "Building gather" $(MAKE) --no-print-directory build
PEERS := $(BUILD)/peers
export GATHER_BUILD := $(abspath $(BUILD))
TEST_PATH := PYTHONPATH=tools/bench:test/support
# Each run builds and installs the package anew, as a user's pip would.
WITH_PACKAGE := $(BUILD)/with-package
CASES ?= $(wildcard ../shared/conformance)

.PHONY: build run test bench bench-tables bench-python test-python test-differential test-upstream \
        test-frameworks wheel gpu-bundle lint clean

build:
	cmake -S . -B "$(BUILD)" -G Ninja -DPython3_EXECUTABLE="$$(command -v $(PYTHON))" \
	  $(if $(MLIR_DIR),-DMLIR_DIR="$(MLIR_DIR)") $(CMAKE_FLAGS)
	cmake --build "$(BUILD)"

run:
	@$(INSTALL) build
	@$(BUILD_QUIETLY)
	@tools/demo.sh "$(BUILD)/bin"

test:
	@$(INSTALL) build test
	@$(BUILD_QUIETLY)
	@cmake --build "$(BUILD)" --target check-gather

bench:
	@$(INSTALL) build python
	@$(BUILD_QUIETLY)
	@tools/setup/environment.sh $(PYTHON) "$(PEERS)" tools/bench/requirements.txt
	"$(PEERS)/bin/python" tools/bench/bench.py --out "$(BUILD)/bench" $(BENCH_FLAGS)
	$(if $(BENCH_FLAGS),,@$(MAKE) --no-print-directory bench-tables bench-python)

# FBGEMM needs the PyTorch that it was built for, and so an environment of its own.
bench-tables:
	@$(INSTALL) build python
	@$(BUILD_QUIETLY)
	@tools/setup/environment.sh $(PYTHON) "$(BUILD)/fbgemm" tools/bench/requirements_fbgemm.txt
	"$(BUILD)/fbgemm/bin/python" tools/bench/embedding_tables.py

bench-python:
	@$(INSTALL) build python
	@$(BUILD_QUIETLY)
	@tools/setup/environment.sh $(PYTHON) "$(WITH_PACKAGE)" test/python/frameworks/requirements.txt
	"$(WITH_PACKAGE)/bin/python" tools/bench/python_package.py

test-python:
	@$(INSTALL) build python
	@$(BUILD_QUIETLY)
	@tools/setup/environment.sh $(PYTHON) "$(WITH_PACKAGE)" test/python/frameworks/requirements.txt
	GATHER_CACHE_DIR="$(GATHER_BUILD)/code-cache" "$(WITH_PACKAGE)/bin/python" -m unittest discover --verbose \
	  --start-directory test/python/frameworks --pattern '*_test.py'

# The wheel holds MLIR and LLVM, and so runs where they are not installed.
wheel:
	@$(INSTALL) build python
	@tools/setup/environment.sh $(PYTHON) "$(BUILD)/wheel-tools" tools/setup/wheel.txt
	@rm -rf "$(BUILD)/bare-wheel"
	@tools/setup/quietly.sh wheel "Building the wheel" \
	  "$(BUILD)/wheel-tools/bin/pip" wheel --no-deps --wheel-dir "$(BUILD)/bare-wheel" .
	PATH="$(GATHER_BUILD)/wheel-tools/bin:$$PATH" auditwheel repair --wheel-dir "$(BUILD)/dist" "$(BUILD)"/bare-wheel/*.whl

test-differential:
	@$(INSTALL) build test
	@$(BUILD_QUIETLY)
	$(TEST_PATH) $(PYTHON) test/differential/differential.py $(DIFFERENTIAL_FLAGS)

test-upstream:
	@LIT_OPTS="--filter=upstream/ --param=every=1" $(MAKE) --no-print-directory test

test-frameworks:
	@$(INSTALL) build python
	@$(BUILD_QUIETLY)
	@tools/setup/environment.sh $(PYTHON) "$(PEERS)" test/frameworks/requirements.txt
	$(TEST_PATH) "$(PEERS)/bin/python" test/frameworks/compare.py
	$(TEST_PATH) "$(PEERS)/bin/python" test/frameworks/whole_programs.py

gpu-bundle:
	@$(INSTALL) build python
	@$(BUILD_QUIETLY)
	$(TEST_PATH) $(PYTHON) test/differential/write_cases.py "$(BUILD)/random-cases"
	$(PYTHON) tools/bench/make_gpu_bundle.py "$(BUILD)/gpu-bundle" --cases "$(BUILD)/random-cases" $(CASES)

lint:
	@$(INSTALL) build python lint
	@$(BUILD_QUIETLY)
	@tools/setup/environment.sh $(PYTHON) "$(BUILD)/linters" tools/setup/linters.txt
	@tools/lint.sh "$(BUILD)"

clean:
	rm -rf "$(BUILD)"
