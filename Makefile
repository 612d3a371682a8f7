# PRESET is one of CMakePresets.json. MODELS=open compiles in the freely licensed models alone.
PRESET ?= release
MODELS ?= research;open
BUILD = build$(if $(filter release,$(PRESET)),,/$(PRESET))
VENV = build/venv

.PHONY: all demo test bench fuzz lint format clean
all:
	@scripts/install-packages build
	cmake --preset $(PRESET) -DLIMBUS_MODEL_SETS='$(MODELS)' --log-level=WARNING
	cmake --build $(BUILD)

demo: all
	@scripts/demo $(BUILD)/limbus $(BUILD)/demo

test:
	@scripts/install-packages build test
	cmake --preset $(PRESET) -DLIMBUS_MODEL_SETS='$(MODELS)' --log-level=WARNING
	cmake --build $(BUILD) --target tests
	ctest --test-dir $(BUILD) --output-on-failure --parallel $$(nproc)

bench: all $(VENV)/ready
	$(VENV)/bin/python bench/peers.py $(BUILD)
	$(VENV)/bin/python bench/trackers.py $(BUILD)

fuzz:
	@scripts/install-packages build test check
	$(MAKE) test PRESET=fuzz

lint: $(VENV)/ready
	@scripts/lint

format: $(VENV)/ready
	clang-format -i $$(git ls-files '*.c' '*.h')
	$(VENV)/bin/ruff format

$(VENV)/ready: scripts/requirements.txt
	@scripts/install-packages build test check
	/usr/bin/python3 -m venv $(VENV)
	$(VENV)/bin/pip install --quiet --requirement $<
	touch $@

clean:
	rm -rf build
