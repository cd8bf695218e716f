PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test lint benchmarks constraints

## The daemon, on the example repository and its data.
run: .venv/.runtime
	$(BIN)/trueup run --config examples/config.yaml

test: lint
	$(BIN)/pytest -n auto $(PYTEST)

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmarks: .venv/.dev
	$(BIN)/python -m benchmarks

## Pin the versions that everything here installs.
constraints:
	uv pip compile pyproject.toml --all-extras --universal --python-version 3.11 \
		--no-header --no-annotate --quiet --output-file constraints.txt

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.runtime: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[checks]'
	@touch $@

.venv/.dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	@touch $@
