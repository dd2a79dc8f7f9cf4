PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test

demo: .venv/installed .venv/kernels
	$(BIN)/shapewave demo -o out

test: .venv/installed-dev .venv/kernels
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -q

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e .
	touch $@

.venv/installed-%: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e ".[$*]"
	touch $@

# Numba's cache misses edits to a kernel's callees in other files.
.venv/kernels: $(wildcard src/shapewave/kernels/*.py) | $(BIN)/python
	rm -f src/shapewave/kernels/__pycache__/*.nb[ci]
	touch $@
