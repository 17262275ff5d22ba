# Every target sets up what it needs, in .venv.

PYTHON ?= python$(shell cat .python-version)
VENV := .venv
INSTALL := $(VENV)/bin/pip install --quiet --disable-pip-version-check --constraint constraints.txt
PORT ?= 8000
QUICK := not (accuracy or browser or corpora or kafka or process or redis or slow or system)

# The demo never touches a live site, whatever the environment or tagloop.toml says.
DEMO := TAGLOOP_KAFKA= TAGLOOP_REDIS= TAGLOOP_DATA= TAGLOOP_CONFIG=examples/demo.toml \
	$(VENV)/bin/tagloop
# Two processes share out the test files, in their order. `PARALLEL=` runs them in one.
PARALLEL ?= -n 2 --dist loadfile --no-loadscope-reorder

.PHONY: demo console quick lowest test lint faults speed first-label programs constraints

demo: $(VENV)/installed
	@rm -rf .demo
	@$(DEMO) replay "$(or $(HISTORY),examples/history.jsonl)" --keep .demo
	@$(if $(HISTORY),true,$(DEMO) send questions examples/questions.jsonl)
	@echo
	@$(if $(HISTORY),true,echo "The example is model-written: it shows the loop, and proves nothing about accuracy.")
	@echo "To open the moderators' console on this model, run 'make console' and visit http://127.0.0.1:$(PORT)/"

console: $(VENV)/installed
	@test -d .demo || $(MAKE) --no-print-directory demo
	@$(DEMO) up --port $(PORT)

quick: $(VENV)/installed-dev
	$(VENV)/bin/pytest -q $(PARALLEL) -m "$(QUICK)" $(ARGS)

# Tests the lowest version of each dependency that pyproject.toml allows, in a venv of its own.
lowest: programs
	$(PYTHON) -m venv --clear $(VENV)/lowest
	grep -oE '"[A-Za-z0-9_-]+(\[[a-z]+\])?>=[0-9.]+' pyproject.toml \
		| sed -E 's/"//; s/\[.*\]//; s/>=/==/' > $(VENV)/lowest/constraints.txt
	$(VENV)/lowest/bin/pip install --quiet --constraint $(VENV)/lowest/constraints.txt --editable '.[dev]'
	PATH="$$PATH:$(CURDIR)/$(VENV)/programs/bin" $(VENV)/lowest/bin/pytest -q \
		-m "not (accuracy or browser or corpora or kafka or system)" $(ARGS)

test: $(VENV)/installed-dev programs
	PATH="$(CURDIR)/$(VENV)/bin:$$PATH:$(CURDIR)/$(VENV)/programs/bin" pytest $(PARALLEL) $(ARGS)

faults: $(VENV)/installed-dev programs
	PATH="$$PATH:$(CURDIR)/$(VENV)/programs/bin" PYTHONPATH=tests $(VENV)/bin/python -m system.faults $(ARGS)

speed: $(VENV)/installed programs
	$(INSTALL) --editable '.[benchmarks]'
	PATH="$$PATH:$(CURDIR)/$(VENV)/programs/bin" $(VENV)/bin/python -m benchmarks.speed $(ARGS)

first-label: $(VENV)/installed programs
	PATH="$$PATH:$(CURDIR)/$(VENV)/programs/bin" $(VENV)/bin/python -m benchmarks.first_label $(ARGS)

lint: $(VENV)/installed-dev
	$(VENV)/bin/ruff check
	$(VENV)/bin/ruff format --check
	$(VENV)/bin/mypy
	$(VENV)/bin/lint-imports --no-cache --no-logo

programs: | $(VENV)/bin/pip
	@.ci/install-programs "$(CURDIR)/$(VENV)/programs"

# Pins the newest versions that fit pyproject.toml.
constraints:
	rm -rf $(VENV)
	: > constraints.txt
	$(MAKE) $(VENV)/installed-dev
	$(VENV)/bin/pip freeze --exclude-editable > constraints.txt

$(VENV)/bin/pip: .python-version
	@command -v $(PYTHON) >/dev/null || { echo "tagloop needs $(PYTHON) on the PATH" >&2; exit 1; }
	$(PYTHON) -m venv --clear $(VENV)

$(VENV)/installed: pyproject.toml constraints.txt $(VENV)/bin/pip
	$(INSTALL) --editable .
	@touch $@

$(VENV)/installed-dev: pyproject.toml constraints.txt $(VENV)/bin/pip
	$(INSTALL) --editable '.[dev]'
	@touch $@ $(VENV)/installed
