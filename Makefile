VERSIONED := python$(shell cat .python-version)
PYTHON ?= $(VERSIONED)
export PATH := $(CURDIR)/.venv/bin:$(PATH)

.PHONY: repro rescore test test-slow bench lint ui setup

repro: setup data/.checked  ## Run the profile that params.yaml picks
	.venv/bin/python -m workflow_scripts.repair
	.venv/bin/dvc repro

rescore: setup data/.checked  ## Score the models as they are with today's code, and train none
	.venv/bin/python -m workflow_scripts.repair
	.venv/bin/dvc repro holdout
	.venv/bin/dvc repro --single-item evaluate report

test: setup
	.venv/bin/pytest -n 2 --dist worksteal

test-slow: setup  ## The longest tests: kills, a full disk, Slurm and several machines
	.venv/bin/pytest -m slow

bench: setup  ## Time every stage and command, at two sizes
	.venv/bin/python -m benchmarks.everything

lint: setup
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy

ui: setup  ## Serve MLflow at http://127.0.0.1:5000
	.venv/bin/ptsn ui

setup: .venv/.installed
	@git rev-parse 2>/dev/null || git init --quiet # DVC needs a repository, and a zip has none

# Stages check the settings too, but only after DVC has cleared their outputs.
data/.checked: params.yaml | setup
	.venv/bin/python -m workflow_scripts.check

# An environment's scripts name its path, so one that no longer lies there is made again.
MOVED := $(shell test -s .venv/.installed && ! test "$$(cat .venv/.installed)" -ef .venv && echo yes)
ifneq ($(MOVED),)
.PHONY: .venv/.installed
endif

.venv/.installed: pyproject.toml constraints.txt .python-version
	$(if $(MOVED),rm -r .venv)
	test -x .venv/bin/pip -a -x .venv/bin/$(VERSIONED) || \
		{ $(PYTHON) --version && rm -rf .venv && $(PYTHON) -m venv .venv; }
	.venv/bin/pip install --constraint constraints.txt --editable '.[dev]'
	echo "$$(pwd -P)/.venv" > $@
