PYTHON ?= python3
export PATH := $(CURDIR)/.venv/bin:$(PATH)

.PHONY: repro test lint ui setup

repro: setup  ## Run the profile that params.yaml picks
	.venv/bin/python -m workflow_scripts.links
	.venv/bin/dvc repro

test: setup
	.venv/bin/pytest -n 2 --dist worksteal

lint: setup
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy

ui: setup  ## Serve MLflow at http://127.0.0.1:5000
	.venv/bin/ptsn ui

setup: .venv/.installed

.venv/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	.venv/bin/pip install --constraint constraints.txt --editable '.[dev]'
	touch $@
