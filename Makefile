# Each target sets up what it needs in .venv. PYTHON is any Python from 3.11 on.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/$(if $(filter Windows_NT,$(OS)),Scripts,bin)

.PHONY: train test test-slow lint wheel bench docs
.PRECIOUS: $(VENV)/has-%

train: $(VENV)/has-sb3
	$(BIN)/hylo-gym train hylo/PlanarReach-v0

test: $(VENV)/has-dev
	$(BIN)/python -m pytest -q -n 2 -m "not slow"

test-slow: $(VENV)/has-dev
	$(BIN)/python -m pytest -q -n 2 -m slow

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

$(VENV)/pyvenv.cfg:
	$(PYTHON) -m venv $(VENV)

$(VENV)/has-%: pyproject.toml constraints.txt | $(VENV)/pyvenv.cfg
	$(BIN)/python -m pip install --constraint constraints.txt --editable ".[$*]"
	touch $@
