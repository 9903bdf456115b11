# `make packages` writes every file in PACKAGES to target/dist, with their checksums. This file adds the C archives.
ACTIONLINT := $(firstword $(wildcard $(MCP_LISTEN_TOOLS)/actionlint/bin/actionlint) actionlint)

TESTS += test-packaging
LINTS += lint-packaging
.PHONY: packages dist version test-packaging lint-packaging

# $(call c_tree,PLATFORM) is the installation that $(call c_archive,PLATFORM) holds.
c_tree = $(CURDIR)/target/platforms/mcp_listen-$(VERSION)-$(1)
c_archive = $(DIST)/mcp_listen-$(VERSION)-$(1).$(if $(filter %-windows,$(1)),zip,tar.gz)
C_ARCHIVES := $(foreach platform,$(PLATFORMS),$(call c_archive,$(platform)))
PACKAGES += $(C_ARCHIVES)

define c_archive_rule
$(call c_archive,$(1)): $(call static_library,$(1)) $(LICENCES) mk/install.mk \
		$(wildcard include/* bindings/cpp/include/* tools/mcp-tail/* packaging/mcp_listen*)
	rm -rf $(call c_tree,$(1)) $$@ && mkdir -p $$(@D)
	@$$(MAKE) -s -o library-$(1) install INSTALL_FOR=$(1) PREFIX=$(call c_tree,$(1)) DESTDIR=
	cd $(dir $(call c_tree,$(1))) && $(if $(filter %-windows,$(1)),python3 -m zipfile -c,tar -czf) $$@ \
		$(notdir $(call c_tree,$(1)))
endef
$(foreach platform,$(sort $(HOST) $(PLATFORMS)),$(eval $(call c_archive_rule,$(platform))))

dist: $(call c_archive,$(HOST))

version:
	@echo $(VERSION)

# Files that are read later add to PACKAGES, so it is expanded a second time.
.SECONDEXPANSION:
packages: $$(PACKAGES)
	cd $(DIST) && shasum -a 256 $(sort $(notdir $^)) >SHA256SUMS
	@echo "$(DIST) has the packages of version $(VERSION), for $(PLATFORMS)"

# The tests' files are not named test_*, so that test-abi does not wait for these builds.
test-packaging: lib dist server-rust $$(VENV_READY)
	@ARCHIVE=$(call c_archive,$(HOST)) scripts/need $@ cmake pkg-config readelf -- \
		$(VENV)/bin/pytest tests/packaging/installed.py tests/packaging/fetched.py $(PYTEST_ARGS)

lint-packaging: $(ZIG_READY) $$(VENV_READY)
	$(VENV)/bin/mypy --python-executable $(ZIG_HOME)/bin/python --cache-dir target/mypy-cache-packaging packaging/*.py
	@scripts/need "$@ of the workflows" $(ACTIONLINT) -- $(ACTIONLINT) .github/workflows/*.yml
