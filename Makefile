# Each target sets up what it needs first, in .venv. It needs only Python 3.11 to 3.14.
PYTHON ?= python3
BIN := .venv/bin
# Without cached bytecode, Python compiles every import again, and each command takes four times as long.
unexport PYTHONDONTWRITEBYTECODE

# One worker more than there are cores, since the tests wait for disks and servers about a quarter of the time.
WORKERS ?= $(shell expr $$(getconf _NPROCESSORS_ONLN) + 1)
PYTEST := $(BIN)/pytest -n $(WORKERS) --dist loadfile --durations 10
# `test-slow` runs these and `test` runs the rest, so every test runs in exactly one of the two.
# The longest come first, so that no worker is left to run one alone at the end.
SLOW := $(addprefix platform_assets_tests/, \
	defs/test_daemon_metrics.py metrics/gmv/test_spark.py metrics/gmv/test_year.py cluster defs/test_dagster_cli.py \
	defs/test_dev.py storage/test_stores.py crash ingestion/load/test_modes_property.py conformance web/browser \
	migration/connectors metrics/custom/test_explain.py limits cli/test_installed.py migration/repair \
	migration/diff/test_planted_property.py test_manual.py upgrade defs/test_daemon_ingest.py defs/test_distributed.py \
	metrics/gmv/test_large_lakes.py ingestion/load/test_undo_property.py metrics/gmv/test_rules_property.py \
	migration/diff/test_lag.py storage/test_frozen.py storage/test_write_once.py)

.PHONY: demo test test-slow lint benchmark install install-dbt servers lock

demo: install
	$(BIN)/platform-assets demo

test: install servers
	$(PYTEST) $(addprefix --ignore=,$(SLOW))

test-slow: install install-dbt servers
	$(PYTEST) --no-loadscope-reorder $(SLOW)
	.venv/dbt/bin/pytest examples/dbt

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

# Installs the servers that Debian does not package. Without them, their tests are skipped.
servers: | $(BIN)/uv
	test -e .venv/servers/bin/mongod || ! command -v micromamba >/dev/null || \
		micromamba create --yes --quiet --prefix "$(CURDIR)/.venv/servers" --channel conda-forge 'mongodb=8'
	test -e .venv/servers/mysql/bin/mysqld || ! command -v micromamba >/dev/null || \
		micromamba create --yes --quiet --prefix "$(CURDIR)/.venv/servers/mysql" --channel conda-forge 'mysql-server=8.4' 'mysql-client=8.4'
	test -e .venv/servers/bin/weed || ! command -v micromamba >/dev/null || \
		micromamba install --yes --quiet --prefix "$(CURDIR)/.venv/servers" --channel conda-forge 'seaweedfs=4.18'
	test -e .venv/servers/node_modules/azurite || ! command -v npm >/dev/null || \
		npm install --silent --no-save --prefix .venv/servers azurite@3.35

install: .venv/installed

# The import compiles just the modules that every job needs, since most of the installed code is never imported.
.venv/installed: requirements.lock pyproject.toml | $(BIN)/uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python -r requirements.lock --editable .
	$(BIN)/python -c 'import platform_assets.defs.launch, platform_assets.defs.sqlite_storage, platform_assets.ingestion.load.loader, platform_assets.cli'
	touch $@

# dagster-dbt would hold back sqlglot, so the dbt example has an environment of its own.
install-dbt: .venv/dbt/installed

.venv/dbt/installed: examples/dbt/requirements.lock pyproject.toml | $(BIN)/uv
	$(BIN)/uv venv --quiet --allow-existing --python $(BIN)/python .venv/dbt
	$(BIN)/uv pip install --quiet --python .venv/dbt -r examples/dbt/requirements.lock --editable .
	touch $@

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv

lock: | $(BIN)/uv
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --all-extras --group dev \
		--custom-compile-command "make lock" pyproject.toml -o requirements.lock
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --group dbt \
		--custom-compile-command "make lock" pyproject.toml -o examples/dbt/requirements.lock
