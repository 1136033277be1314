PYTHON ?= python3
BIN := .venv/bin
SEEDS ?= 0:3000

.PHONY: demo test search lint bench

demo: .venv/has-core
	$(BIN)/bosky demo

# Kernels check no indices, so a second pass, beside the first, compiles them with checks.
test: .venv/has-test
	@NUMBA_BOUNDSCHECK=1 $(BIN)/pytest -q -m "not process" -p no:cacheprovider \
		> .venv/bounds.log 2>&1 & checked=$$!; trap 'kill $$checked 2>/dev/null' INT TERM; \
	$(BIN)/pytest; plain=$$?; wait $$checked; bounds=$$?; \
	echo "With bounds checks:"; cat .venv/bounds.log; exit $$((plain || bounds))

# The random search at length, and the largest tables on every learner.
search: .venv/has-test
	NUMBA_BOUNDSCHECK=1 $(BIN)/pytest -q --seeds $(SEEDS) \
		tests/search tests/pitfalls/test_extreme_tables.py

lint: .venv/has-test
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# For example: make bench DATA=path/to/tables ARGS="--threads 1 --cases 'adult'"
bench: .venv/has-bench
	$(BIN)/python -m benchmarks $(if $(DATA),--data "$(DATA)") $(ARGS)

# Each stamp is written last, so that the next run retries a step that failed.
.venv/has-python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || { \
		echo "bosky needs Python 3.11 or newer, and '$(PYTHON)' is not that." \
			"Name another: make $(MAKECMDGOALS) PYTHON=python3.12" >&2; exit 1; }
	$(PYTHON) -m venv --clear .venv
	@touch $@

.venv/has-%: pyproject.toml .venv/has-python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check \
		--editable "$(if $(filter core,$*),.,.[$*])"
	@touch $@
