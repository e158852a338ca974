# A thin layer over CMake. `make` and `make install` only build; the others install what they need.
BUILD ?= build
PREFIX ?= /usr/local
export JOBS ?= $(shell nproc)
export DWELL_READERS ?= $(BUILD)/readers
export DWELL_RUNTIMES ?= $(BUILD)/runtimes
SUDO := $(if $(filter 0,$(shell id -u)),,sudo)
MAKEFLAGS += --no-print-directory

.PHONY: all install uninstall deb static demo clean

all:
	@scripts/build $(BUILD) dwell

install:
	@scripts/build $(BUILD) manual
	umask 022 && DESTDIR='$(DESTDIR)' cmake --install $(BUILD) --prefix '$(PREFIX)'

uninstall:
	@packaging/uninstall '$(DESTDIR)$(PREFIX)'

deb static:
	@scripts/install-packages build $@
	@scripts/build $(BUILD) $@

demo:
	@scripts/install-packages build
	@scripts/build $(BUILD) 'dwell shop'
	cd $(BUILD) && ./dwell record -- ./shop

clean:
	rm -rf $(BUILD)

# The checks. These four are lists of steps, of which each runs even if another has failed.
# Tests marked `slow` run on the plain build, and the others under the sanitizers.
test_steps = build-sanitized unit-sanitized test-web $(addsuffix -sanitized,shared crowding alone)
test-slow_steps = build-plain unit-plain $(addsuffix -plain,shared crowding alone)
test-runtimes_steps = runtimes-sanitized runtimes-plain
# Nothing runs beside the tests that need the machine to themselves.
lonely_steps = $(filter crowding-% alone-%,$(test_steps) $(test-slow_steps))
test-all_steps = test-tools build-plain aside:lint aside:build-fuzz \
	$(filter-out build-plain $(lonely_steps),$(test_steps) $(test-slow_steps)) \
	$(test-runtimes_steps) test-readers test-kernels test-fleet test-packages demo \
	join fuzz-briefly $(lonely_steps)

.PHONY: test test-slow test-runtimes test-all test-web test-readers test-kernels test-arm64 \
	test-fleet test-packages test-tools build-fuzz fuzz fuzz-briefly bench lint

test test-slow test-runtimes test-all:
	@scripts/run-steps $(BUILD)/logs $($@_steps)

# Those of the steps that run aside, which must not install while another step does.
test-tools:
	@scripts/install-packages build test lint fuzz
	@scripts/install-node-packages

plain_folder = $(BUILD)
plain_tests = slow
sanitized_folder = $(BUILD)/sanitize
sanitized_tests = not slow
sanitized_options = -DDWELL_SANITIZE=ON
APART = guest or packages or fleet or readers or runtimes

# $(call pytest,plain or sanitized,MARKERS)
pytest = DWELL_BUILD=$($(1)_folder) PYTHONDONTWRITEBYTECODE=1 /usr/bin/python3 -m pytest \
	-p no:cacheprovider -q -rs --tb=short --durations=5 tests/e2e -m '$(2)'
# pytest's status when the markers select nothing. The tests are then all in another step.
OR_NONE = || [ $$? = 5 ]

build-plain build-sanitized: build-%:
	@scripts/install-packages build test
	@scripts/build $($*_folder) all -DDWELL_TESTS=ON $($*_options)

unit-%: build-%
	ctest --test-dir $($*_folder) --parallel $(JOBS) --output-on-failure

# Most tests mainly wait, so they run three at a time.
shared-%: build-%
	$(call pytest,$*,$($*_tests) and not ($(APART) or crowding or alone)) -n 3 --dist loadfile

crowding-%: build-%
	$(call pytest,$*,$($*_tests) and crowding and not ($(APART))) -n 2 --dist loadfile $(OR_NONE)

alone-%: build-%
	$(call pytest,$*,$($*_tests) and alone and not ($(APART) or crowding)) $(OR_NONE)

runtimes-%: build-%
	@scripts/fetch-runtimes $(DWELL_RUNTIMES)
	$(call pytest,$*,$($*_tests) and runtimes) $(OR_NONE)

WEB_TESTS := $(wildcard tests/web/*.test.js)
test-web:
	@scripts/install-packages test
	$(if $(WEB_TESTS),node --test $(WEB_TESTS))

test-readers: build-sanitized
	@scripts/install-node-packages
	@scripts/fetch-readers $(DWELL_READERS)
	$(call pytest,sanitized,readers) -n 2 --dist loadfile

test-kernels: build-plain
	@scripts/install-packages kernels
	scripts/fetch-kernels $(BUILD)/kernels
	$(call pytest,plain,guest and not arm64) -n 2 --dist loadfile

ARM64_TARGETS := dwell $(addprefix workload_,mixed objects parked crowd)
test-arm64:
	@scripts/install-packages build test arm64
	scripts/fetch-arm64 $(BUILD)/arm64
	@scripts/build $(BUILD)/arm64 '$(ARM64_TARGETS)' --toolchain $(CURDIR)/cmake/arm64.cmake \
		-DDWELL_TESTS=ON
	@scripts/build $(BUILD) dwell
	$(call pytest,plain,arm64)

test-fleet: build-plain
	@scripts/install-packages fleet
	$(call pytest,plain,fleet)

test-packages:
	@scripts/install-packages build test deb static packages
	$(call pytest,plain,packages)

FUZZ_SECONDS ?= 60
FUZZ_SEED ?= 0
build-fuzz:
	@scripts/install-packages build test fuzz
	@scripts/build $(BUILD)/fuzz fuzzers -DCMAKE_C_COMPILER=clang -DDWELL_SANITIZE=ON -DDWELL_FUZZ=ON

# As a test, it tries the same inputs each time. A seed of 0 is a new one.
fuzz-briefly: FUZZ_SECONDS = 3
fuzz-briefly: FUZZ_SEED = 1
fuzz fuzz-briefly: build-fuzz
	scripts/fuzz $(BUILD)/fuzz $(FUZZ_SECONDS) $(FUZZ_SEED)

bench: build-plain
	@scripts/install-packages fleet
	-@scripts/install-packages bench # Ubuntu names perf after its kernel
	$(if $(filter python,$(BENCH)),@scripts/fetch-runtimes $(DWELL_RUNTIMES) peers)
	$(SUDO) env DWELL_BUILD=$(BUILD) DWELL_RUNTIMES=$(DWELL_RUNTIMES) $(foreach name,$(filter DWELL_BENCH_%,$(.VARIABLES)),$(name)=$($(name))) \
		/usr/bin/python3 -B bench/run.py $(BENCH)

lint: build-plain
	@scripts/install-packages lint
	@scripts/install-node-packages
	scripts/lint $(BUILD)
