# Each target does its own set-up, in .venv. It needs Python 3.11 or later, and no compiler.
PYTHON ?= $(if $(filter Windows_NT,$(OS)),python,python3)
BIN := .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
ENCODER := models/coding/encoder/model.onnx
ARGS ?=

.PHONY: gates test lint examples setup

gates: setup
	$(BIN)/python -m pytest --clingate gates $(ARGS)

test: setup
	$(BIN)/python -m pytest -n auto $(ARGS)

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

examples: .venv/installed
	set -e; for plans in examples/*/gates; do (cd $$plans/.. && "$(CURDIR)/$(BIN)/python" -m pytest --clingate); done

setup: .venv/installed $(ENCODER)

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@

$(ENCODER): | .venv/installed
	$(BIN)/clingate fetch
