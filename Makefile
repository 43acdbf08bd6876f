PYTHON ?= python3
BIN := .venv/bin
# uv is used from PATH, or else installed into a small environment of its own.
UV := $(shell command -v uv || echo .tools/bin/uv)
NAME ?= events

.PHONY: install demo airflow check lint test test-browser test-lab chaos bench lock tools

install: .venv/.all  ## everything, with the development tools

demo: .venv/.core  ## a simulated stream on the dashboard; ARGS="--port 8080 --no-browser"
	$(BIN)/vastream demo $(ARGS)

airflow: install  ## Airflow over the embedded stores, until: vastream lab down
	VASTREAM_PROFILE=laptop $(BIN)/vastream lab airflow

check: lint  ## quick, for daily work
	$(BIN)/pytest -q -n 2 -m "not slow and not browser and not lab and not chaos"

test: lint tools .venv/.compiled  ## every test but the slow faults
	$(BIN)/pytest -q -n 2 -m "not browser and not lab and not chaos"
	$(MAKE) -k -j 2 test-browser test-lab

# Each of these waits much of its time, so they run side by side.
test-browser: install tools
	$(BIN)/pytest -q -m "browser and not lab and not chaos"

test-lab: install tools
	$(BIN)/pytest -q -m "lab and not chaos"

chaos: install tools .venv/.compiled  ## what takes minutes: servers killed under a steady feed, installs with no lock file
	$(BIN)/pytest -v -m chaos $(ARGS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: install
	$(BIN)/python -m benchmarks.$(NAME) $(ARGS)

lock: | $(UV)  ## after changing the dependencies in pyproject.toml
	$(UV) pip compile $(LOCK) --all-extras -o requirements/all.txt
	$(UV) pip compile $(LOCK) --constraints requirements/all.txt -o requirements/core.txt
	$(UV) pip compile $(LOCK) --constraints requirements/all.txt --extra lab --extra airflow -o requirements/lab.txt
LOCK := pyproject.toml --quiet --universal --python-version 3.11 --generate-hashes --no-header --no-annotate

tools:
	@sh infra/test-tools.sh

.venv/.core .venv/.all: .venv/.%: requirements/%.txt pyproject.toml | $(UV)
	$(UV) venv --quiet --allow-existing --python ">=3.11" .venv
	$(UV) pip install --quiet --python .venv --require-hashes -r $<
	$(UV) pip install --quiet --python .venv --no-deps --editable .
	touch $@

# Tests start hundreds of processes. Where PYTHONDONTWRITEBYTECODE is set, each would compile all that it imports.
# Some libraries ship files for other Pythons, which do not compile.
.venv/.compiled: .venv/.all
	$(BIN)/python -m compileall -qq -j 0 -x '/tests/' .venv/lib vastream dashboards services || true
	touch $@

.tools/bin/uv:
	$(PYTHON) -m venv .tools
	.tools/bin/pip install --quiet uv
