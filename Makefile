# Each target sets up what it needs first, in .venv. Only Python 3.11 or later has to be there.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint benchmark install lock

demo: install
	$(BIN)/platform-assets demo

test: install
	$(BIN)/pytest -n auto

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: install
	$(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode -c requirements.lock --group benchmark
	$(BIN)/python benchmarks/gmv.py
	$(BIN)/python benchmarks/ingest.py

install: .venv/installed

.venv/installed: requirements.lock pyproject.toml | $(BIN)/uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode -r requirements.lock --editable .
	touch $@

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv

lock: | $(BIN)/uv
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --all-extras --group dev \
		--custom-compile-command "make lock" pyproject.toml -o requirements.lock
