# Each target sets up what it needs in .venv, and needs only make and some Python 3.
# That Python installs uv, and uv finds or downloads the Python that .python-version names.
PYTHON ?= python3
PYTHON_VERSION ?= $(shell cat .python-version)
VENV ?= .venv
SCRIPTS := $(if $(filter Windows_NT,$(OS)),Scripts,bin)
BIN := $(VENV)/$(SCRIPTS)
UV := .venv-uv/$(SCRIPTS)/uv
PYTEST := $(BIN)/python -m pytest -q -n auto --maxprocesses 8 --dist worksteal
HYLO_TEST_RUNTIMES ?= $(abspath .runtimes)
# A company's proxy signs with a certificate that only the system's own store has.
export UV_SYSTEM_CERTS ?= 1
# Some images set this. Each of the tests' many processes would then compile all that it imports.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: train test test-slow runtimes test-upstream lint types-win32 types-darwin wheel bench docs
.PRECIOUS: $(VENV)/has-%

train: $(VENV)/has-sb3
	$(BIN)/hylo-gym train hylo/PlanarReach-v0

test: $(VENV)/has-dev
	$(PYTEST) -m "not slow and not upstream"

test-slow: $(VENV)/has-dev
	$(PYTEST) -m slow

runtimes: $(HYLO_TEST_RUNTIMES)/ready

test-upstream: runtimes
	HYLO_GYM_RUNTIMES=$(HYLO_TEST_RUNTIMES) $(PYTEST) --dist loadfile -m upstream

$(HYLO_TEST_RUNTIMES)/ready: tests/hylo_envs/upstream/install.sh tests/libraries/install.sh pyproject.toml $(wildcard hylo_gym/runtimes/*.*) | $(VENV)/has-dev
	PATH=$(abspath $(BIN)):$$PATH HYLO_GYM_RUNTIMES=$(HYLO_TEST_RUNTIMES) $<
	PATH=$(abspath $(BIN)):$$PATH tests/libraries/install.sh $(HYLO_TEST_RUNTIMES)/libraries
	touch $@

lint: $(VENV)/has-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# Neither has been run, so their branches are at least type-checked.
types-win32 types-darwin: types-%: $(VENV)/has-dev
	$(BIN)/mypy --platform $* --cache-dir .mypy_cache/$*

wheel: | $(UV)
	$(UV) build --quiet --clear --python $(PYTHON_VERSION)

bench: $(VENV)/has-bench
	$(BIN)/python -m benchmarks

docs: $(VENV)/has-dev
	$(BIN)/python docs/make_arm_cards.py
	$(BIN)/python docs/make_api.py
	$(BIN)/python docs/make_chart.py

# Run from another folder, or pyenv would refuse to start any Python but that of .python-version.
$(UV):
	cd / && $(PYTHON) -m venv "$(CURDIR)/.venv-uv"
	.venv-uv/$(SCRIPTS)/python -m pip install --quiet "uv>=0.14"

$(VENV)/python-$(PYTHON_VERSION): | $(UV)
	$(UV) venv --quiet --clear --no-project --python $(PYTHON_VERSION) $(VENV)
	touch $@

# Without bytecode, every command would start 5 s later.
$(VENV)/has-%: pyproject.toml $(VENV)/python-$(PYTHON_VERSION) | $(UV)
	$(UV) pip install --python $(VENV) --compile-bytecode --overrides tests/overrides.txt --editable ".[$*]"
	touch $@
