PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin

.PHONY: install demo test lint pins

install: .venv/installed

.venv/installed: pyproject.toml requirements-dev.txt .python-version
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --requirement requirements-dev.txt
	$(BIN)/python -m pip install --quiet --no-deps --editable .
	touch $@

demo: install
	$(BIN)/prognos demo

# Many tests start a process, and each would compile the source if bytecode is not being kept.
test: install
	$(BIN)/python -m compileall -q src
	$(BIN)/pytest --numprocesses auto --dist worksteal

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

pins: install
	$(BIN)/uv pip compile pyproject.toml --all-extras --group dev --universal --upgrade \
		--no-header --no-annotate --quiet --output-file requirements-dev.txt
