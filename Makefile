PYTHON ?= python3
EXTRAS ?= dev
BIN := .venv/bin
SOURCES := $(shell find analysis controllers scenarios src/routelab topologies -type f \
	-not -path '*/__pycache__/*' | sort)
# The install is a tree of links, one for each file, so a new file needs a new install.
STAMP := .venv/$(firstword $(shell echo $(SOURCES) | cksum))
# `pip install .` in .venv puts a copy in place of the links, and later edits would go unseen.
IF_COPIED := $(if $(wildcard .venv/lib/*/site-packages/__editable__.routelab-*),,relink)
INSTALL := $(BIN)/pip install --quiet --disable-pip-version-check \
	--config-settings editable_mode=strict --editable
# Emulations keep real time, so their tests come last and one at a time.
RUN_TESTS = $(BIN)/pytest --numprocesses auto -m "not real_time" $(PYTEST_FLAGS) \
	&& $(BIN)/pytest -m real_time $(PYTEST_FLAGS)

.PHONY: demo test lint validate benchmark system clean relink

demo: $(STAMP).base
	$(BIN)/routelab run cpn-disturbance

test: $(STAMP).$(EXTRAS) lint
	$(RUN_TESTS)

lint: $(STAMP).$(EXTRAS)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

validate: export ROUTELAB_VALIDATE = 1
validate: $(STAMP).$(EXTRAS),learner
	$(RUN_TESTS)

benchmark: $(STAMP).ns3
	$(BIN)/python benchmarks/speed.py

system:
	bash scripts/install-system.sh $(PACKAGES)

clean:
	rm -rf .venv build

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and \
		"routelab needs Python 3.11 or later. Name one, as in: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

$(STAMP).base: pyproject.toml $(IF_COPIED) | $(BIN)/pip
	@echo "Installing routelab and its libraries in .venv, which may take a minute."
	@$(INSTALL) .
	@touch $@

$(STAMP).%: pyproject.toml $(IF_COPIED) | $(BIN)/pip
	@echo "Installing routelab with the extras $* in .venv, which may take some minutes."
	@$(INSTALL) '.[$*]'
	@touch $@ $(STAMP).base
