PYTHON ?= python3
BIN := .venv/bin

.PHONY: setup demo test platforms

setup: .venv/.installed

.venv/.installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --editable ".[dev]"
	touch $@

demo: setup
	$(BIN)/python train.py
	$(BIN)/python evaluate.py
	@echo "To see the maps and curves: $(BIN)/tensorboard --logdir runs"

# Checks the use of the standard library on Windows and macOS. Leaving the installed packages out
# saves a minute a platform, and causes errors of its own, so only those that Linux lacks count.
platforms: setup
	mkdir -p .mypy_cache
	for platform in linux win32 darwin; do \
	  $(BIN)/mypy cbir --platform $$platform --no-site-packages --ignore-missing-imports \
	    --no-warn-unused-ignores --no-error-summary --cache-dir .mypy_cache/$$platform \
	    > .mypy_cache/$$platform.txt || [ $$? = 1 ] || exit; \
	done
	cd .mypy_cache && ! grep -vxFf linux.txt win32.txt darwin.txt

test: setup platforms
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest --numprocesses auto --maxprocesses 8 --dist worksteal
