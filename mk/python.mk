# The tests that drive the C ABI from Python, and the linters for all Python in the repository.
PYTHON ?= python3
VENV := $(CURDIR)/target/venv
VENV_READY := $(VENV)/.ready
TYPED_PYTHON = $(shell find $(wildcard benches bindings examples scripts) \
	\( -name node_modules -o -name target -o -name tests \) -prune -o -name '*.py' -print)

TESTS += test-abi
LINTS += lint-python
.PHONY: test-core test-abi lint-python
# These need no server but scripted ones and the Rust example.
CORE_TESTS := $(addprefix tests/,listen requests transports watch field config compatibility bindings docs)

$(VENV_READY): tests/requirements.txt
	$(PYTHON) -m venv $(VENV)
	$(VENV)/bin/pip install --quiet --disable-pip-version-check -r $<
	touch $@

# Most of their time is spent waiting.
test-core: lib server-rust $(VENV_READY)
	$(VENV)/bin/pytest -n 3 -o cache_dir=target/pytest-cache-$@ $(CORE_TESTS) $(PYTEST_ARGS)

# Other files add to ABI_TEST_NEEDS, so it is expanded only once all are read. PYTEST_ARGS narrows the run.
.SECONDEXPANSION:
test-abi: lib $(VENV_READY) $$(ABI_TEST_NEEDS)
	$(VENV)/bin/pytest -n 2 $(addprefix --ignore=,$(CORE_TESTS)) $(PYTEST_ARGS)

lint-python: $(VENV_READY)
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(if $(TYPED_PYTHON),$(VENV)/bin/mypy $(TYPED_PYTHON))
