# Faults, limits, and the soak that is too long for CI. No file of theirs is named test_*, so test-abi passes them by.
SOAK_MINUTES ?= 20
PYTEST_APART = $(VENV)/bin/pytest -o cache_dir=target/pytest-cache-$@

TESTS += test-faults test-limits
.PHONY: test-faults test-limits soak

.SECONDEXPANSION:
test-faults test-limits soak: lib $$(VENV_READY)
test-faults soak: server-rust
test-limits: servers

# A process for each file: most of their time is spent waiting.
FAULT_FILES := $(wildcard tests/faults/*.py)
test-faults:
	$(PYTEST_APART) -n $(words $(FAULT_FILES)) --dist loadfile $(FAULT_FILES) $(PYTEST_ARGS)

# In a worker, so that a test that is killed at its cap is reported and the others still run.
test-limits:
	$(PYTEST_APART) -n 1 --max-worker-restart 50 tests/limits/*.py $(PYTEST_ARGS)

soak:
	SOAK_MINUTES=$(SOAK_MINUTES) $(PYTEST_APART) -s tests/soak/soak.py
