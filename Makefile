PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test cluster-test lint setup

run: setup
	$(BIN)/icarus run forager --agents 1000 --episodes 6 --layout packed

test: setup examples/tank/node_modules
	$(BIN)/pytest --numprocesses 2 --dist loadfile

# It needs root. `make cluster-test KILLS=100` is the long version.
cluster-test: setup .tools/bin/weed
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[cluster]"
	unshare --net --mount $(BIN)/pytest tests/cluster

lint: setup
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[lint]"
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

setup: .venv/.compiled

# Without npm, the tests of the example simulator skip themselves.
examples/tank/node_modules: examples/tank/package.json
	@if command -v npm >/dev/null; then npm install --prefix examples/tank --silent; fi

# SeaweedFS, as an S3 server.
.tools/bin/weed:
	micromamba create --yes --quiet --prefix $(CURDIR)/.tools --channel conda-forge seaweedfs

.venv/.compiled: .venv/.installed
	@echo "Compiling the kernels, which takes about a minute and a half"
	$(BIN)/icarus check forager
	@touch $@

.venv/.installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit("ICARUS needs Python 3.11 or later; try: make PYTHON=python3.12" if sys.version_info < (3, 11) else 0)'
	$(PYTHON) -m venv .venv
	@echo "Installing ICARUS and its dependencies into .venv, which takes about a minute"
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[test]"
	@touch $@
