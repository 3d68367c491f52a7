PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable

.PHONY: demo test lint site packaged bench skill lock

demo: $(VENV)/.installed
	$(BIN)/tradewind outlook --data sample --out out/demo

test: $(VENV)/.installed-dev
	$(BIN)/pytest --numprocesses 2 --dist loadfile

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

site: $(VENV)/.installed-dev
	$(BIN)/mkdocs build --quiet

packaged: $(VENV)/.installed-dev
	PATH="$(abspath $(BIN)):$$PATH" .ci/packaged

bench: $(VENV)/.installed-bench
	$(BIN)/python benchmarks/speed.py

skill: $(VENV)/.installed-bench
	$(BIN)/python benchmarks/skill.py
	$(BIN)/python benchmarks/guidance.py

lock: $(BIN)/python
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --all-extras --no-header --no-annotate \
		pyproject.toml --output-file constraints.txt

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) .
	touch $@

$(VENV)/.installed-%: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) ".[$*]"
	touch $@
