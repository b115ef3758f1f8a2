PYTHON ?= python3
VENV ?= .venv
ARGS ?=

SOURCES := pyproject.toml $(shell find impl -type f)

.PHONY: conformance test lint setup

conformance: $(VENV)/.built
	$(VENV)/bin/pytest -m conformance -n auto -q $(ARGS)

test: $(VENV)/.tools
	$(VENV)/bin/pytest tests -n auto -q $(ARGS)

lint: $(VENV)/.tools
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy
	$(VENV)/bin/lint-imports
	$(VENV)/bin/layoutcts generate --check

setup: $(VENV)/.tools

$(VENV)/bin/python:
	$(PYTHON) -m venv $(VENV)

# pip fetches CMake where the machine has none, and builds impl/.
$(VENV)/.built: $(SOURCES) | $(VENV)/bin/python
	$(VENV)/bin/python -m pip install -q -e .
	touch $@

$(VENV)/.tools: $(SOURCES) | $(VENV)/bin/python
	$(VENV)/bin/python -m pip install -q -e '.[dev]'
	touch $(VENV)/.built $@
