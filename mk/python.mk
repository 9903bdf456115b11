# The tests that drive the C ABI from Python, and the linters for all Python in the repository.
PYTHON ?= python3
VENV := $(CURDIR)/target/venv
VENV_READY := $(VENV)/.ready
TYPED_PYTHON = $(shell find $(wildcard benches bindings examples scripts) \
	\( -name node_modules -o -name target -o -name tests \) -prune -o -name '*.py' -print)

TESTS += test-abi
LINTS += lint-python
.PHONY: test-abi lint-python

$(VENV_READY): tests/requirements.txt
	$(PYTHON) -m venv $(VENV)
	$(VENV)/bin/pip install --quiet --disable-pip-version-check -r $<
	touch $@

# Other files add to ABI_TEST_NEEDS, so it is expanded only once all are read. PYTEST_ARGS narrows the run.
.SECONDEXPANSION:
test-abi: lib $(VENV_READY) $$(ABI_TEST_NEEDS)
	$(VENV)/bin/pytest $(PYTEST_ARGS)

lint-python: $(VENV_READY)
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(if $(TYPED_PYTHON),$(VENV)/bin/mypy $(TYPED_PYTHON))
