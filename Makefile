PYTHON ?= $(shell for python in python3 python3.11 python3.12 python3.13 python3.14; do \
	$$python -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && echo $$python && break; done)
BIN := .venv/bin
IN_PARALLEL := $(BIN)/pytest -n 2 --dist loadfile --no-loadscope-reorder --durations=25
NEW_VENV = $(or $(PYTHON),$(error Python 3.11 or newer is not on PATH. Install it, or set PYTHON)) -m venv

.PHONY: help demo install check test test-fast test-slow chaos bench producers constraints

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "  %-12s %s\n", $$1, $$2}' Makefile

demo: .venv/.runtime ## Run a local stack with sample events; flags go in ARGS
	$(BIN)/wakeline up --sample $(ARGS)

install: .venv/.dev ## Build .venv, with the test dependencies

check: .venv/.dev ## Lint, and check the format, the types and the import rules
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

test: .venv/.dev .venv-faust/.built ## Run the tests against real Kafka and MongoDB; pytest's arguments go in ARGS
	$(IN_PARALLEL) -m 'not slow' $(ARGS)

test-slow: .venv/.dev .venv-faust/.built ## Run the long tests that `make test` leaves out
	$(IN_PARALLEL) -m slow $(ARGS)

test-fast: .venv/.dev ## Run the tests that need no server
	$(BIN)/pytest -m 'not servers' $(ARGS)

SEED ?= 1
EVENTS ?= 100000
chaos: .venv/.dev ## Stream EVENTS events under the faults that SEED places, and compare with a calm run
	$(BIN)/python -m tests.chaos.run --seed $(SEED) --events $(EVENTS)

bench: .venv/.dev ## Measure speed, memory and disk; flags such as --peer go in ARGS
	$(BIN)/python -m bench $(ARGS)

producers: .venv/.runtime ## Run real Spark, dbt and Airflow, and check the answers; --http and --keep go in ARGS
	$(BIN)/python -m examples.producers $(ARGS)

constraints: ## Pin the newest versions that pyproject.toml allows
	$(NEW_VENV) --clear .venv-constraints
	.venv-constraints/bin/pip install --quiet --editable '.[dev]'
	.venv-constraints/bin/pip list --format=freeze --exclude-editable --exclude pip --exclude setuptools \
		> constraints.txt
	$(NEW_VENV) --clear .venv-constraints
	.venv-constraints/bin/pip install --quiet --editable '.[faust]'
	.venv-constraints/bin/pip list --format=freeze --exclude-editable --exclude pip --exclude setuptools \
		> constraints-faust.txt
	rm -rf .venv-constraints

$(BIN)/pip:
	$(NEW_VENV) .venv

.venv/.runtime: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	@touch $@

.venv/.dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	@touch $@ .venv/.runtime

# Faust needs an older aiokafka than we otherwise run on.
.venv-faust/.built: pyproject.toml constraints-faust.txt
	$(NEW_VENV) .venv-faust
	.venv-faust/bin/pip install --quiet --constraint constraints-faust.txt --editable '.[faust]'
	@touch $@
