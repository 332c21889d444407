# Ray has no build for a later Python yet.
PYTHON ?= python$(file < .python-version)
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --constraint constraints.txt

.PHONY: run test long-test cluster-test lint bench setup

run: setup
	$(BIN)/icarus run forager --agents 1000 --episodes 6 --layout packed

test: setup .venv/.testable examples/tank/node_modules
	$(BIN)/pytest --numprocesses 2 --dist loadfile -m "not long"

long-test: setup .venv/.testable
	$(BIN)/pytest --numprocesses 2 --dist loadfile -m long

# It needs root. `make cluster-test KILLS=100` is the long version.
cluster-test: setup .venv/.testable .tools/bin/weed
	$(INSTALL) --editable ".[cluster]"
	unshare --net --mount $(BIN)/pytest tests/cluster

lint: .venv/.testable
	$(INSTALL) --editable ".[lint]"
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# `make bench PEERS="python pole_peers.py"` adds the peers of the pole.
bench: setup
	$(BIN)/python benchmarks/overview.py $(if $(PEERS),--peers "$(PEERS)")

setup: .venv/.compiled

# Without npm, the tests of the example simulator skip themselves.
examples/tank/node_modules: examples/tank/package.json
	@if command -v npm >/dev/null; then npm install --prefix examples/tank --silent; fi

# SeaweedFS, as an S3 server.
.tools/bin/weed:
	micromamba create --yes --quiet --prefix $(CURDIR)/.tools --channel conda-forge seaweedfs

.venv/.compiled: .venv/.installed
	@echo "Compiling the kernels, which takes about a minute"
	$(BIN)/icarus check forager
	@touch $@

# Box2D is built from source, by a C++ compiler and by a SWIG that an isolated build could not run.
.venv/.testable: .venv/.installed
	$(INSTALL) swig setuptools
	PATH="$(CURDIR)/$(BIN):$$PATH" $(INSTALL) --no-build-isolation "gymnasium[box2d]"
	$(INSTALL) --editable ".[test]"
	@touch $@

.venv/.installed: pyproject.toml constraints.txt
	@$(PYTHON) -c '' || { echo "ICARUS needs Python 3.14; say where it is with: make PYTHON=..."; exit 1; }
	$(PYTHON) -m venv .venv
	@echo "Installing ICARUS and its dependencies into .venv, which takes about a minute"
	$(INSTALL) --editable .
	@touch $@
