PYTHON ?= python3
BIN := .venv/bin
OLDEST := .venv/oldest
# A CPU build will do for the tests. docs/architecture.md says how to get one on Linux.
TORCH ?= torch==2.13.0

.PHONY: demo test test-oldest check-release

demo: .venv/installed
	$(BIN)/shapewave demo -o out

test: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -q

# The tests, on the oldest versions that pyproject.toml allows. TESTS=--lf repeats only the failures.
test-oldest: .venv/tools/bin/uv
	$< venv -q --clear --python 3.11 $(OLDEST)
	$< pip install -q --python $(OLDEST) --resolution lowest-direct -r pyproject.toml --extra dev -e .
	$(OLDEST)/bin/lint-imports
	NUMBA_CACHE_DIR=$(abspath $(OLDEST))/kernels $(OLDEST)/bin/pytest -q $(TESTS)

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
	$(BIN)/pip install -q "$(TORCH)" -e ".[$*]"
	touch $@
