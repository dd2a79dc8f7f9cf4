PYTHON ?= python3
BIN := .venv/bin
OLDEST := .venv/oldest

.PHONY: demo test test-oldest check-release

demo: .venv/installed
	$(BIN)/shapewave demo -o out

test: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -q -n auto --maxprocesses 4

# The tests, on the oldest versions that pyproject.toml allows.
test-oldest: .venv/tools/bin/uv
	$< venv -q --clear --python $(BIN)/python $(OLDEST)
	$< pip install -q --python $(OLDEST) --resolution lowest-direct -r pyproject.toml --extra dev -e .
	NUMBA_CACHE_DIR=$(abspath $(OLDEST))/kernels $(OLDEST)/bin/pytest -q -n auto --maxprocesses 4

# Builds the last commit, and uses it from clean environments outside the checkout.
check-release: .venv/tools/bin/uv
	.venv/tools/bin/python scripts/check_release.py

.venv/tools/bin/uv: | $(BIN)/python
	$(PYTHON) -m venv .venv/tools
	.venv/tools/bin/pip install -q uv

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e .
	touch $@

.venv/installed-%: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e ".[$*]"
	touch $@
