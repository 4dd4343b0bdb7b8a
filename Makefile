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
CASES ?= $(wildcard ../shared/conformance)

.PHONY: build run test bench bench-tables test-differential test-upstream test-frameworks gpu-bundle lint clean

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
	$(if $(BENCH_FLAGS),,@$(MAKE) --no-print-directory bench-tables)

# FBGEMM needs the PyTorch that it was built for, and so an environment of its own.
bench-tables:
	@$(INSTALL) build python
	@$(BUILD_QUIETLY)
	@tools/setup/environment.sh $(PYTHON) "$(BUILD)/fbgemm" tools/bench/requirements_fbgemm.txt
	"$(BUILD)/fbgemm/bin/python" tools/bench/embedding_tables.py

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
