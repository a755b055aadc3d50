PYTHON ?= python3
BIN := .venv/bin
C_FILES = $(shell git ls-files '*.c' '*.h')

.PHONY: demo test test-full lint

demo: .venv/.run
	@$(BIN)/ibi demo

test: lint
	$(BIN)/pytest -n 2

test-full: lint
	$(BIN)/pytest -n 2 --full

lint: .venv/.dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/clang-format --dry-run --Werror $(C_FILES)

.venv/.run: pyproject.toml
	@echo "Installing the host tools into .venv"
	@$(PYTHON) -m venv .venv
	@$(BIN)/pip install --quiet --disable-pip-version-check --editable .
	@touch $@

.venv/.dev: .venv/.run
	@echo "Installing the test and measuring tools into .venv"
	@$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[lab,dev]'
	@touch $@
