PYTHON ?= python3
BIN := .venv/bin
RUNTIME := .venv/.runtime
DEVELOPMENT := .venv/.development

.PHONY: demo install test test-long lint format

demo: $(RUNTIME)
	$(BIN)/dist-sstal train --out runs/demo --steps 500

install: $(RUNTIME)

test: $(DEVELOPMENT)
	$(BIN)/pytest

test-long: $(DEVELOPMENT)
	$(BIN)/pytest -m long

lint: $(DEVELOPMENT)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: $(DEVELOPMENT)
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

$(RUNTIME): pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --editable .
	touch $@

$(DEVELOPMENT): $(RUNTIME)
	$(BIN)/pip install --editable '.[dev]'
	touch $@
