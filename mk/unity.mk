# The Unity package, which is made of the C# binding's sources. csharp.mk finds the compiler for its tests.
UNITY := bindings/unity
UNITY_PACKAGE := $(DIST)/mcp_listen-unity-$(VERSION).tgz

PACKAGES += $(UNITY_PACKAGE)
TESTS += test-unity
LINTS += lint-unity
.PHONY: test-unity lint-unity

$(UNITY_PACKAGE): $(shell find $(UNITY) $(CSHARP)/McpListen $(CSHARP)/README.md -type f) $(LICENCES) \
		$(foreach platform,$(PLATFORMS),$(call shared_library,$(platform)))
	python3 $(UNITY)/pack.py $@ --version $(VERSION) --licences $(LICENCES) \
		$(foreach platform,$(PLATFORMS),--library $(platform) $(call shared_library,$(platform)))

test-unity: $(UNITY_PACKAGE) server-rust $(VENV_READY)
	@PACKAGE=$< PLATFORMS="$(PLATFORMS)" DOTNET=$$(command -v $(DOTNET)) $(DOTNET_ENV) \
		scripts/need $@ $(DOTNET) mono -- $(PYTEST_APART) $(UNITY)/tests/packaged.py $(PYTEST_ARGS)

lint-unity:
	@$(DOTNET_ENV) scripts/need $@ $(DOTNET) -- $(DOTNET) format whitespace --folder $(UNITY) --verify-no-changes
