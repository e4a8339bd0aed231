PYTHON ?= python3
export PATH := $(CURDIR)/.venv/bin:$(PATH)

.PHONY: repro rescore test test-slow lint ui setup

repro: setup data/.checked  ## Run the profile that params.yaml picks
	.venv/bin/python -m workflow_scripts.links
	.venv/bin/dvc repro

rescore: setup data/.checked  ## Score the models as they are with today's code, and train none
	.venv/bin/dvc repro holdout
	.venv/bin/dvc repro --single-item evaluate report

test: setup
	.venv/bin/pytest -n 2 --dist worksteal

test-slow: setup  ## Slurm, several machines, and torch.compile
	.venv/bin/pytest -m slow

lint: setup
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy

ui: setup  ## Serve MLflow at http://127.0.0.1:5000
	.venv/bin/ptsn ui

setup: .venv/.installed

# Stages check the settings too, but only after DVC has cleared their outputs.
data/.checked: params.yaml | setup
	.venv/bin/python -m workflow_scripts.check

.venv/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	.venv/bin/pip install --constraint constraints.txt --editable '.[dev]'
	touch $@
