# A thin layer over CMake. `make` and `make install` only build; the others install what they need.
BUILD ?= build
PREFIX ?= /usr/local
JOBS ?= $(shell nproc)
export DWELL_READERS ?= $(BUILD)/readers
SUDO := $(if $(filter 0,$(shell id -u)),,sudo)
PYTEST := PYTHONDONTWRITEBYTECODE=1 /usr/bin/python3 -m pytest -p no:cacheprovider -q -ra tests/e2e
MAKEFLAGS += --no-print-directory

# $(call build,FOLDER,CMAKE OPTIONS,TARGET)
build = cmake -S . -B $(1) --log-level=WARNING -DDWELL_WERROR=$(if $(CI),ON,OFF) $(2) \
	&& cmake --build $(1) --parallel $(JOBS) --target $(3)

# $(call check,FOLDER,CMAKE OPTIONS,MARKERS): most tests mainly wait, so they run three at a time.
check = $(call build,$(1),-DDWELL_TESTS=ON $(2),all) \
	&& ctest --test-dir $(1) --parallel $(JOBS) --output-on-failure \
	&& export DWELL_BUILD=$(1) \
	&& $(PYTEST) -n 3 --dist loadfile -m 'not (guest or packages or fleet or crowding or alone) and $(3)' \
	&& $(PYTEST) -n 2 --dist loadfile -m 'crowding and $(3)' \
	&& $(PYTEST) -m 'alone and $(3)'

.PHONY: all install uninstall deb static demo test test-packages test-kernels test-fleet test-arm64 fuzz bench lint clean

all:
	$(call build,$(BUILD),,dwell)

install:
	$(call build,$(BUILD),,manual)
	umask 022 && DESTDIR='$(DESTDIR)' cmake --install $(BUILD) --prefix '$(PREFIX)'

uninstall:
	@packaging/uninstall '$(DESTDIR)$(PREFIX)'

deb static:
	@scripts/install-packages build $@
	$(call build,$(BUILD),,$@)

demo:
	@scripts/install-packages build
	$(call build,$(BUILD),,dwell shop)
	cd $(BUILD) && ./dwell record -- ./shop

test:
	@scripts/install-packages build test
	@scripts/install-node-packages
	@scripts/fetch-readers $(DWELL_READERS)
	$(call check,$(BUILD),,slow)
	$(call check,$(BUILD)/sanitize,-DDWELL_SANITIZE=ON,not slow)

test-kernels:
	@scripts/install-packages build test kernels
	scripts/fetch-kernels $(BUILD)/kernels
	$(call build,$(BUILD),-DDWELL_TESTS=ON,all)
	DWELL_BUILD=$(BUILD) $(PYTEST) -n 2 --dist loadfile -m 'guest and not arm64'

ARM64_TARGETS := dwell $(addprefix workload_,mixed objects parked crowd)
test-arm64:
	@scripts/install-packages build test arm64
	scripts/fetch-arm64 $(BUILD)/arm64
	$(call build,$(BUILD)/arm64,--toolchain $(CURDIR)/cmake/arm64.cmake -DDWELL_TESTS=ON,$(ARM64_TARGETS))
	$(call build,$(BUILD),,dwell)
	DWELL_BUILD=$(BUILD) $(PYTEST) -m arm64

test-fleet:
	@scripts/install-packages build test fleet
	$(call build,$(BUILD),-DDWELL_TESTS=ON,all)
	DWELL_BUILD=$(BUILD) $(PYTEST) -m fleet

test-packages:
	@scripts/install-packages build test deb static packages
	$(PYTEST) -m packages

FUZZ_SECONDS ?= 60
fuzz:
	@scripts/install-packages build test fuzz
	$(call build,$(BUILD)/fuzz,-DCMAKE_C_COMPILER=clang -DDWELL_SANITIZE=ON -DDWELL_FUZZ=ON,fuzzers)
	scripts/fuzz $(BUILD)/fuzz $(FUZZ_SECONDS)

bench:
	@scripts/install-packages build test fleet
	-@scripts/install-packages bench # Ubuntu names perf after its kernel
	$(call build,$(BUILD),-DDWELL_TESTS=ON,all)
	$(SUDO) env DWELL_BUILD=$(BUILD) $(foreach name,$(filter DWELL_BENCH_%,$(.VARIABLES)),$(name)=$($(name))) \
		/usr/bin/python3 -B bench/run.py $(BENCH)

lint:
	@scripts/install-packages build test lint
	@scripts/install-node-packages
	$(call build,$(BUILD),-DDWELL_TESTS=ON,all)
	scripts/lint $(BUILD)

clean:
	rm -rf $(BUILD)
