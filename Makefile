# The front door. CMake does the building; each target first installs what it needs.
PYTHON ?= python3
CMAKE_FLAGS ?=
JOBS ?= $(shell nproc)
FUZZ_SECONDS ?= 600

VENV := build/venv
PEERS ?= torch jax tensorflow mxnet opencv ducc
TORCH := build/peers/torch
# With the peers installed, the tests run beside PyTorch and so check against it too.
TEST_ENVIRONMENT = $(if $(wildcard $(TORCH)/.complete),$(TORCH),$(VENV))
TEST_PYTHON = $(TEST_ENVIRONMENT)/bin/python
# Each file of tests stays in one process, so that its tests share their fixtures.
IN_PARALLEL = --numprocesses $(JOBS) --maxprocesses 8 --dist loadfile
PIP_INSTALL = -m pip install --quiet --disable-pip-version-check
ARM_CC ?= clang
ARM_FLAGS ?= -O1 -DOM_SANITIZED
ARM_LIBRARIES := build/arm-libraries
# The command's tests that spend their time in C code, which is all that the sanitizers see.
SANITIZED_TESTS ?= $(patsubst %,tests/command/test_%.py,c_plugins originals outputs overruns \
    protocol ranks reports results small_stack spectral suite_files suite_format suites)
CONFIGURE = cmake -S . -G Ninja --log-level=WARNING $(CMAKE_FLAGS)
CHECKED = -DOPMARK_TESTS=ON -DOPMARK_CUDA=OFF -DCMAKE_BUILD_TYPE=None -DCMAKE_C_FLAGS="-O1 -g1"

.PHONY: all cpu run test test-big test-sanitized test-threads test-arm test-dist test-slurm fuzz \
    gpu-kit gpu-check lint peers deps tools dist configure test-programs clean \
    sanitized-programs threads-programs arm-programs
.NOTPARALLEL:

all: cpu
	cmake --build build -j $(JOBS) --target cuda_modules

cpu: configure
	cmake --build build -j $(JOBS) --target opmark opmark_shared python_package

# The CUDA modules take as long to compile as all the rest, and are of no use without a driver.
run: $(if $(wildcard /dev/nvidiactl /dev/dxg),all,cpu)
	build/opmark run quick --time 0.1

test: test-programs $(TEST_ENVIRONMENT)/.has-test-tools
	scripts/deps.sh test
	$(TEST_PYTHON) -m pytest $(IN_PARALLEL) $(PYTEST_FLAGS)

test-big: test-programs $(TEST_ENVIRONMENT)/.has-test-tools
	$(TEST_PYTHON) -m pytest -m big $(PYTEST_FLAGS)

sanitized-programs: deps
	$(CONFIGURE) -B build/sanitized $(CHECKED) -DOPMARK_SANITIZE=address,undefined
	cmake --build build/sanitized -j $(JOBS) --target opmark test_programs

test-sanitized: tools sanitized-programs
	OPMARK_BUILD=build/sanitized OPMARK_CHECK_SCALE=0.3 $(VENV)/bin/python -m pytest \
	    $(IN_PARALLEL) tests/test_programs.py tests/cuda $(SANITIZED_TESTS) \
	    -m 'not big and not slurm and not needs_package' $(PYTEST_FLAGS)

threads-programs: deps
	$(CONFIGURE) -B build/threads $(CHECKED) -DOPMARK_ISAS=baseline -DOPMARK_SANITIZE=thread
	cmake --build build/threads -j $(JOBS) --target test_concurrency

test-threads: threads-programs
	TSAN_OPTIONS=halt_on_error=1 build/threads/tests/test_concurrency

arm-programs: deps $(ARM_LIBRARIES)/.complete
	scripts/deps.sh arm
	$(CONFIGURE) -B build/arm --toolchain cmake/Aarch64.cmake -DCMAKE_C_COMPILER=$(ARM_CC) \
	    -DCMAKE_FIND_ROOT_PATH="$(CURDIR)/$(ARM_LIBRARIES)" -DOPMARK_TESTS=ON -DOPMARK_CUDA=OFF \
	    -DOPMARK_ASSERTS=ON -DCMAKE_BUILD_TYPE=None -DCMAKE_C_FLAGS="$(ARM_FLAGS)"
	cmake --build build/arm -j $(JOBS) --target opmark lib_tests

test-arm: tools arm-programs
	$(VENV)/bin/python -m pytest --numprocesses $(JOBS) tests/test_arm.py -m arm $(PYTEST_FLAGS)

$(ARM_LIBRARIES)/.complete:
	scripts/arm-libraries.sh $(ARM_LIBRARIES)

test-slurm: tools all
	scripts/deps.sh slurm
	$(VENV)/bin/python -m pytest tests/command -m slurm $(PYTEST_FLAGS)

fuzz: deps
	scripts/deps.sh fuzz
	$(CONFIGURE) -B build/fuzz $(CHECKED) -DCMAKE_C_COMPILER=clang -DOPMARK_ISAS=baseline \
	    -DOPMARK_SANITIZE=fuzzer-no-link,address,undefined
	cmake --build build/fuzz -j $(JOBS) --target opmark fuzzers
	$(PYTHON) tests/fuzz/run.py build/fuzz $(FUZZ_SECONDS) $(FUZZ_TARGETS)

test-dist: tools
	$(VENV)/bin/python -m pytest tests/test_dist.py -m dist $(PYTEST_FLAGS)

dist: deps $(VENV)/.has-numpy
	scripts/dist.sh dist

gpu-kit: all
	cmake --build build -j $(JOBS) --target test_gpu
	scripts/gpu-kit.sh build build/gpu-kit

gpu-check: gpu-kit
	build/gpu-kit/check.sh gpu-results-$$(date +%Y%m%d-%H%M%S).jsonl

lint: tools configure
	scripts/deps.sh lint
	scripts/lint.sh

peers: deps
	scripts/deps.sh peers
	PYTHON=$(PYTHON) scripts/peers.sh build/peers $(PEERS)
	$(MAKE) all

deps:
	@PYTHON=$(PYTHON) scripts/deps.sh build

$(VENV)/.has-numpy: Makefile
	$(PYTHON) -m venv $(VENV)
	$(VENV)/bin/python $(PIP_INSTALL) 'numpy>=2.0' ml_dtypes cloudpickle
	touch $@

%/.has-test-tools: scripts/requirements-test.txt | $(VENV)/.has-numpy
	$*/bin/python $(PIP_INSTALL) -r $<
	touch $@

$(VENV)/.has-linters: scripts/requirements-lint.txt | $(VENV)/.has-numpy
	$(VENV)/bin/python $(PIP_INSTALL) -r $<
	touch $@

tools: deps $(VENV)/.has-test-tools $(VENV)/.has-linters

configure: deps $(VENV)/.has-numpy
	$(CONFIGURE) -B build -DOPMARK_TESTS=ON -DOPMARK_PYTHON=ON \
	    -DPython_EXECUTABLE="$(CURDIR)/$(VENV)/bin/python"

test-programs: tools all
	cmake --build build -j $(JOBS) --target test_programs

clean:
	rm -rf build
