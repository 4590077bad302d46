PYTHON ?= python3
VENV ?= .venv
PORT ?= 8000
BIN = $(VENV)/bin
TYPES = $(wildcard arena/*/*.pxd arena/*/*/*.pxd)
BUILT_FROM = pyproject.toml hatch_build.py $(TYPES) $(TYPES:.pxd=.py)

.PHONY: demo league test test-slow test-install lint bench schema

demo: $(VENV)/.installed
	$(BIN)/arena demo

league: $(VENV)/.installed-league
	$(BIN)/arena league serve configs/league.yaml --data results/league --port $(PORT)

test: $(VENV)/.installed-dev
	$(BIN)/pytest -n auto --dist worksteal $(TESTS)

test-slow: $(VENV)/.installed-dev
	$(BIN)/pytest -n auto --dist worksteal -m slow $(TESTS)

# Builds a wheel and installs it afresh, so it needs the package index.
test-install: $(VENV)/.installed-dev
	$(BIN)/pytest -m install

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict
	$(BIN)/lint-imports

bench: $(VENV)/.installed-bench
	$(BIN)/python tests/benchmarks/speed.py

schema: $(VENV)/.installed
	$(BIN)/arena schema > configs/schema.json

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: $(BUILT_FROM) | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/.installed-%: $(BUILT_FROM) | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[$*]'
	touch $@ $(VENV)/.installed
