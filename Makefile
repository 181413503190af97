# Each target first builds what it needs in .venv. Extra arguments go in ARGS, such as ARGS="--game lol".
PYTHON ?= $(shell command -v python3.11 || command -v python3)
VENV := .venv
BIN := $(VENV)/bin
OUT ?= data/lake
DATA ?= $(OUT)
MODEL ?= joint
CONDA := $(firstword $(foreach tool,micromamba mamba conda,$(shell command -v $(tool))))
from_conda_forge = $(CONDA) create --quiet --yes --prefix "$(CURDIR)/$(VENV)/$(1)" --override-channels -c conda-forge $(2) >&2

.PHONY: help install java servers stack-up stack-down etl train submit demo test test-cluster bench starter sizing scale lock

help: ## List the targets
	@sed -n 's/^\([a-z-]*\):.*## \(.*\)/make \1|\2/p' Makefile | awk -F'|' '{printf "%-19s %s\n", $$1, $$2}'

install: $(VENV)/installed java ## Build the environment

$(VENV)/installed: pyproject.toml infra/constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Kingmaker needs Python 3.11 or later: make PYTHON=...")'
	@echo "Installing into $(VENV); the first time takes a few minutes." >&2
	@test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	@$(BIN)/pip install --constraint infra/constraints.txt --editable '.[dev]' > $(VENV)/install.log 2>&1 \
		|| { tail -n 20 $(VENV)/install.log >&2; exit 1; }
	@touch $@
	@echo "For the kingmaker command, run: source $(BIN)/activate" >&2

java: $(VENV)/installed
ifneq ($(CONDA),)
	@$(BIN)/python -m kingmaker.pipelines.jobs.java 2> /dev/null || $(call from_conda_forge,java,openjdk=17)
endif
	@$(BIN)/python -m kingmaker.pipelines.jobs.java

# SeaweedFS and PostgreSQL, where the machine has none.
servers: $(VENV)/installed
ifneq ($(CONDA),)
	@missing=$$($(BIN)/python -m infra.stack.programs); test -z "$$missing" || $(call from_conda_forge,servers,$$missing)
endif

etl: install ## Read RAW="FILES..." into the lake OUT
	@$(BIN)/kingmaker etl $(RAW) --out "$(OUT)" $(ARGS)

train: $(VENV)/installed ## Train MODEL (joint, policy or rating) on the lake DATA
	@$(BIN)/kingmaker train $(MODEL) --data "$(DATA)" $(ARGS)

submit: $(VENV)/installed ## The same training, through `ray job submit`
	@$(BIN)/kingmaker submit train $(MODEL) --data "$(DATA)" $(ARGS)

demo: install ## Simulate matches, build a lake, train and play
	@$(BIN)/kingmaker demo $(ARGS)

stack-up: install servers ## Start real servers on loopback: SERVICES="s3 mlflow spark ray"
	@$(BIN)/python -m infra.stack up $(SERVICES)

stack-down: $(VENV)/installed ## Stop them, and keep their data
	@$(BIN)/python -m infra.stack down $(SERVICES)

test: install servers ## Run ruff, mypy and pytest
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest --numprocesses 2 --dist loadfile $(ARGS)

# More processes than cores, since several tests spend minutes waiting for a timeout.
test-cluster: install servers ## Run the slow tests on real servers
	$(BIN)/pytest -m cluster --numprocesses 4 --dist loadgroup $(ARGS)

bench: install ## Time Kingmaker beside its baselines
	@$(BIN)/python -m tests.bench $(ARGS)

starter: install ## Fit the built-in joint model on the League and Dota 2 matches of the lake DATA
	@$(BIN)/python -m infra.starter "$(DATA)"

sizing: install ## Measure the costs in docs/sizing.md
	@$(BIN)/python -m tests.bench.sizing

scale: install ## Load, add to and rebuild 3 million box scores and 300,000 timelines
	@$(BIN)/python -m tests.bench.scale $(ARGS)

lock: $(VENV)/installed ## Pin the versions now installed in .venv
	$(BIN)/python infra/lock.py > infra/constraints.new && mv infra/constraints.new infra/constraints.txt
