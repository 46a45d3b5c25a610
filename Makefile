VERSION := $(shell cat .python-version)
BIN := .venv/bin
LOCK := requirements.lock
ENVIRONMENT := .venv/.python-$(VERSION)
RUNTIME := .venv/.runtime
DEVELOPMENT := .venv/.development
INSTALL := PIP_BUILD_CONSTRAINT=$(LOCK) $(BIN)/python -m pip install --constraint $(LOCK)
# Another build of torch than PyPI's, such as cpu or cu126.
TORCH ?=

.PHONY: demo install test test-long lint format lock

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

lock: $(DEVELOPMENT)
	$(BIN)/uv pip compile pyproject.toml --all-extras --upgrade --universal --quiet \
	    --python-version $(VERSION) --no-header --no-annotate --output-file $(LOCK)

$(ENVIRONMENT):
	@scripts/make-venv $(VERSION) $(PYTHON)
	touch $@

.venv/.torch-%: $(ENVIRONMENT) $(LOCK)
	$(INSTALL) uv
	$(BIN)/uv pip install --python $(BIN)/python --constraint $(LOCK) --torch-backend $* \
	    --reinstall-package torch --reinstall-package torchvision torch torchvision
	rm -f .venv/.torch-*
	touch $@

$(RUNTIME): $(ENVIRONMENT) pyproject.toml $(LOCK) $(if $(TORCH),.venv/.torch-$(TORCH))
	$(INSTALL) --editable .
	touch $@

$(DEVELOPMENT): $(RUNTIME)
	$(INSTALL) --editable '.[dev]'
	touch $@
