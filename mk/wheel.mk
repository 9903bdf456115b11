# The Python binding, and its wheel for each platform.
PYTHON_BINDING := bindings/python
PYTHON_DECLARATIONS := $(PYTHON_BINDING)/mcp_listen/_native.py
python_declarations = $(VENV)/bin/python $(PYTHON_BINDING)/generate.py | \
	$(VENV)/bin/ruff format --stdin-filename $(PYTHON_DECLARATIONS)

WHEEL_PLATFORM.linux = manylinux_$(subst .,_,$(OLDEST_GLIBC))_$(1)
WHEEL_PLATFORM.macos = macosx_$(subst .,_,$(OLDEST_MACOS))_$(subst aarch64,arm64,$(1))
WHEEL_PLATFORM.windows = win_amd64
wheel = $(DIST)/mcp_listen-$(VERSION)-py3-none-$(call for_system,WHEEL_PLATFORM,$(1)).whl

PACKAGES += $(foreach platform,$(PLATFORMS),$(call wheel,$(platform)))
TESTS += test-python test-wheel
LINTS += python-is-fresh
.PHONY: test-python test-wheel generate-python python-is-fresh

define wheel_rule
$(call wheel,$(1)): $(call c_archive,$(1)) $(ZIG_READY) pyproject.toml packaging/wheel_hook.py \
		$(wildcard $(PYTHON_BINDING)/README.md $(PYTHON_BINDING)/mcp_listen/*.py)
	WHEEL_PREFIX=$(call c_tree,$(1)) WHEEL_PLATFORM=$(call for_system,WHEEL_PLATFORM,$(1)) \
		$(ZIG_HOME)/bin/hatchling build --target wheel --directory $(DIST)
endef
$(foreach platform,$(sort $(HOST) $(PLATFORMS)),$(eval $(call wheel_rule,$(platform))))

test-python: lib python-is-fresh $(SERVERS)/rust $(SERVERS)/typescript-tasks $(CPP_BUILD)/mirror
	$(PYTEST_APART) $(PYTHON_BINDING)/tests $(PYTEST_ARGS)

test-wheel: lib $(call wheel,$(HOST)) $(SERVERS)/rust
	WHEEL=$(call wheel,$(HOST)) $(PYTEST_APART) tests/packaging/wheel.py $(PYTEST_ARGS)

generate-python: $(VENV_READY)
	$(python_declarations) >$(PYTHON_DECLARATIONS)

python-is-fresh: $(VENV_READY)
	$(python_declarations) | diff $(PYTHON_DECLARATIONS) - || { echo "stale: run make generate-python"; exit 1; }
