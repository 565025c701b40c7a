# Each target sets up what it needs first, in .venv. Only Python 3.11 or later has to be there.
PYTHON ?= python3
BIN := .venv/bin
# Python compiles a module when it is first imported. Without keeping that, each command would take four times as long.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint benchmark install servers lock

demo: install
	$(BIN)/platform-assets demo

test: install servers
	$(BIN)/pytest -n auto --dist loadfile --durations 10

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: install
	$(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode -c requirements.lock --group benchmark
	$(BIN)/uv venv --quiet --allow-existing .venv/peers
	$(BIN)/uv pip install --quiet --python .venv/peers --compile-bytecode --group peers
	$(BIN)/python benchmarks/run.py

# The servers that Debian does not have. Without them, their tests are skipped.
servers: | $(BIN)/uv
	test -e .venv/servers/bin/mongod || ! command -v micromamba >/dev/null || \
		micromamba create --yes --quiet --prefix "$(CURDIR)/.venv/servers" --channel conda-forge 'mongodb=8'
	test -e .venv/servers/node_modules/azurite || ! command -v npm >/dev/null || \
		npm install --silent --no-save --prefix .venv/servers azurite@3.35

install: .venv/installed

# The import compiles what every job needs. Most of the installed code is never imported.
.venv/installed: requirements.lock pyproject.toml | $(BIN)/uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python -r requirements.lock --editable .
	$(BIN)/python -c 'import platform_assets.defs.launch, platform_assets.defs.sqlite_storage, platform_assets.ingestion.load.loader, platform_assets.cli'
	touch $@

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv

lock: | $(BIN)/uv
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --all-extras --group dev \
		--custom-compile-command "make lock" pyproject.toml -o requirements.lock
