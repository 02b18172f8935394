# Each target does its own set-up, in .venv. It needs Python 3.11 or later, and no compiler.
PYTHON ?= $(if $(filter Windows_NT,$(OS)),python,python3)
SCRIPTS := $(if $(filter Windows_NT,$(OS)),Scripts,bin)
BIN := .venv/$(SCRIPTS)
ENCODER := models/coding/encoder/model.onnx
ARGS ?=

.PHONY: gates test lint examples oldest benchmark setup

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

oldest: setup
	$(PYTHON) -m venv .venv/oldest
	$(PYTHON) .ci/oldest.py > .venv/oldest/constraints.txt
	.venv/oldest/$(SCRIPTS)/python -m pip install --quiet --constraint .venv/oldest/constraints.txt --editable ".[dev]"
	.venv/oldest/$(SCRIPTS)/python -m pytest -n auto $(ARGS)

# Both sides run as their users would install them, with no development plugins.
benchmark:
	$(PYTHON) -m venv .venv/ours
	$(PYTHON) -m venv .venv/peers
	.venv/ours/bin/python -m pip install --quiet .
	.venv/peers/bin/python -m pip install --quiet evidently==0.7.23 "pandas<3" rapidstats==0.4.2 pyarrow
	.venv/ours/bin/python -m eval.speed --peers .venv/peers/bin/python $(ARGS)

setup: .venv/installed $(ENCODER)

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@

$(ENCODER): | .venv/installed
	$(BIN)/clingate fetch
