# PRESET is one of CMakePresets.json. MODELS=open compiles in the freely licensed models alone.
PRESET ?= release
MODELS ?= research;open
PREFIX ?= /usr/local
# The package groups of the optional parts, which the tests cover if they are installed.
OPTIONAL ?= browser postgres mpi
FUZZ_SECONDS ?= 600
BUILD = build$(if $(filter release,$(PRESET)),,/$(PRESET))
CONFIGURE = cmake --preset $(PRESET) -DLIMBUS_MODEL_SETS='$(MODELS)' --log-level=WARNING
VENV = build/venv
SOURCES = git ls-files '*.c' '*.h' '*.cu' '*.cuh'

.PHONY: all demo install package wheel test test-install bench fuzz fuzz-long lint format clean
all:
	@scripts/install-packages build
	$(CONFIGURE)
	cmake --build $(BUILD)

demo: all
	@scripts/demo $(BUILD)/limbus $(BUILD)/demo

install: all
	@scripts/install-packages package
	cmake --install $(BUILD) --strip --prefix '$(PREFIX)'
	@[ -n '$(DESTDIR)' ] || [ $$(id -u) != 0 ] || ldconfig

package: all
	@scripts/install-packages package
	rm -f $(BUILD)/*.deb
	cpack --config $(BUILD)/CPackConfig.cmake

wheel:
	@scripts/install-packages build python
	scripts/build-wheel . build -DLIMBUS_MODEL_SETS='$(MODELS)'

test:
	@scripts/install-packages build python test $(OPTIONAL) $(if $(filter threads fuzz,$(PRESET)),check)
	$(CONFIGURE)
	cmake --build $(BUILD) --target tests
	ctest --test-dir $(BUILD) --output-on-failure --no-tests=error --parallel $$(nproc)

test-install: package
	@scripts/install-packages python check
	scripts/test-install $(BUILD)

bench: all
	bench/run $(BUILD)

fuzz:
	$(MAKE) test PRESET=fuzz

fuzz-long: fuzz
	scripts/fuzz build/fuzz/tests tests/fixtures $(FUZZ_SECONDS)

lint: $(VENV)/ready
	@scripts/install-packages build python test check $(OPTIONAL)
	@scripts/lint

format: $(VENV)/ready
	@scripts/install-packages check
	clang-format -i $$($(SOURCES))
	$(VENV)/bin/ruff format

$(VENV)/ready: scripts/requirements.txt
	@scripts/install-packages python
	/usr/bin/python3 -m venv $(VENV)
	$(VENV)/bin/pip install --quiet --requirement $<
	touch $@

clean:
	rm -rf build
