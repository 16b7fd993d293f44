# Each target sets up what it needs in .venv. PYTHON is any Python from 3.11 on.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
HYLO_TEST_RUNTIMES ?= $(abspath .runtimes)

.PHONY: train test test-slow test-upstream lint wheel bench docs
.PRECIOUS: $(VENV)/has-%

train: $(VENV)/has-sb3
	$(BIN)/hylo-gym train hylo/PlanarReach-v0

test: $(VENV)/has-dev
	$(BIN)/python -m pytest -q -n 2 -m "not slow and not upstream"

test-slow: $(VENV)/has-dev
	$(BIN)/python -m pytest -q -n 2 -m slow

test-upstream: $(HYLO_TEST_RUNTIMES)/ready
	HYLO_GYM_RUNTIMES=$(HYLO_TEST_RUNTIMES) $(BIN)/python -m pytest -q -n 2 --dist loadfile -m upstream

$(HYLO_TEST_RUNTIMES)/ready: tests/upstream/install.sh tests/libraries/install.sh pyproject.toml $(wildcard hylo_gym/runtimes/*.*) | $(VENV)/has-dev
	PATH=$(abspath $(BIN)):$$PATH HYLO_GYM_RUNTIMES=$(HYLO_TEST_RUNTIMES) $<
	PATH=$(abspath $(BIN)):$$PATH tests/libraries/install.sh $(HYLO_TEST_RUNTIMES)/libraries
	touch $@

lint: $(VENV)/has-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

wheel: $(VENV)/has-dev
	rm -rf dist
	$(BIN)/python -m build

bench: $(VENV)/has-bench
	$(BIN)/python -m benchmarks

docs: $(VENV)/has-dev
	$(BIN)/python docs/make_arm_cards.py
	$(BIN)/python docs/make_api.py
	$(BIN)/python docs/make_chart.py

$(VENV)/pyvenv.cfg:
	$(PYTHON) -m venv $(VENV)

$(VENV)/has-%: pyproject.toml constraints.txt | $(VENV)/pyvenv.cfg
	$(BIN)/python -m pip install --constraint constraints.txt --editable ".[$*]"
	touch $@
