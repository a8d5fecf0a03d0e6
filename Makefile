# `make book` and `make test` each set up whatever they need in .venv.

PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --constraints constraints.txt

NOTEBOOKS := $(patsubst %.ipynb,%.py,$(wildcard notebooks/*/*.ipynb))
CHAPTER_MODULES := $(filter-out $(NOTEBOOKS),$(wildcard notebooks/*/*.py))

.PHONY: book lint pytest test pair constraints

book: .venv/.book
	$(BIN)/bclit build $(ARGS)

lint: .venv/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check bclit tests benchmarks $(CHAPTER_MODULES)
	$(BIN)/mypy bclit $(CHAPTER_MODULES)
	$(BIN)/python tests/book/docstrings.py

test: lint pytest

# The tests make several copies of the package, which share their machine code here.
pytest: .venv/.test
	NUMBA_CACHE_DIR=$(CURDIR)/.venv/compiled $(BIN)/pytest --numprocesses 2 --dist loadgroup $(ARGS)

# Rewrite each notebook's output-free .ipynb from its .py.
pair: .venv/.book
	$(BIN)/jupytext --quiet --to ipynb --update $$(grep -l '^# %%' notebooks/*/*.py)

constraints: $(BIN)/uv
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --all-extras --no-header --no-annotate pyproject.toml -o constraints.txt

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet uv

.venv/.book: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) --editable .
	touch $@

.venv/.test: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) --editable '.[dev,parquet,spark]'
	touch $@ .venv/.book
