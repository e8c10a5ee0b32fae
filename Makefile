PYTHON ?= python3
BIN := .venv/bin
CHOSEN = -m "not long"

.PHONY: demo test test-all check docs versions

demo: .venv/for-use
	$(BIN)/motorlearn demo --out demo-results

# These flags only shorten compiling, which takes a third of the tests' time.
test: export XLA_FLAGS = --xla_cpu_parallel_codegen_split_count=1 --xla_llvm_disable_expensive_passes=true
test: export PYTHONDONTWRITEBYTECODE =
test: .venv/for-development
	$(BIN)/pytest -n auto --maxprocesses 4 --dist worksteal $(CHOSEN)

test-all: CHOSEN =
test-all: test

check: .venv/for-development
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/for-development
	$(BIN)/mkdocs build --strict

versions:
	benchmarks/versions.sh

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/for-use: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet -c constraints.txt -e .
	touch $@

.venv/for-development: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --no-compile -c constraints.txt -e ".[dev]"
	touch $@
