# Each target sets up what it needs in $(VENV).
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# Extra requirements, such as PINS="scikit-learn==1.9.*".
PINS ?=

.PHONY: demo test boundscheck lint doc bench wheel clean
.PRECIOUS: $(VENV)/has-%

demo: $(VENV)/has-plot
	$(BIN)/python examples/in_practice/plot_grid_search.py

test: $(VENV)/has-test
	$(BIN)/python -m pytest -n auto --dist worksteal $(ARGS)

# The tests again, with every compiled index checked and a longer search of degenerate data.
boundscheck: $(VENV)/has-test
	NUMBA_BOUNDSCHECK=1 SKEDU_PROBLEMS=20 $(BIN)/python -m pytest -n auto --dist worksteal $(ARGS)

lint: $(VENV)/has-lint $(VENV)/has-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

doc: $(VENV)/has-doc
	$(BIN)/sphinx-build -W --keep-going -b html doc doc/_build/html

# These two variables hold OpenBLAS to the kernels of an older processor.
bench: $(VENV)/has-bench
	env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE $(BIN)/python -m benchmarks $(ARGS)

# Build the wheel, then install it and fit every estimator away from the checkout.
wheel: | $(BIN)/python
	rm -rf build dist
	$(BIN)/pip wheel --quiet --no-deps --wheel-dir dist .
	away=$$(mktemp -d) && trap 'rm -rf "$$away"' EXIT && \
	$(PYTHON) -m venv "$$away/env" && "$$away/env/bin/pip" install --quiet dist/*.whl && \
	cp tests/installed_wheel.py "$$away" && cd "$$away" && env/bin/python installed_wheel.py

clean:
	rm -rf build dist doc/_build doc/auto_examples doc/api/generated doc/backreferences

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/has-%: setup.cfg | $(BIN)/python
	$(BIN)/pip install --quiet --editable ".[$*]" $(foreach pin,$(PINS),"$(pin)")
	touch $@
