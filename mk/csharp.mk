# The C# binding, run against the staged installation, and its NuGet package.
CSHARP := bindings/csharp
CSHARP_BUILD := $(CURDIR)/target/csharp
CSHARP_DECLARATIONS := $(CSHARP)/McpListen/Interop/Native.g.cs
CSHARP_TESTS := $(CSHARP_BUILD)/bin/Tests/release/Tests.dll
MIRROR_SERVER = $(CPP_BUILD)/mirror

DOTNET := $(firstword $(wildcard $(MCP_LISTEN_TOOLS)/dotnet/lib/dotnet/dotnet) dotnet)
# Nothing is sent anywhere, and no build server outlives the build.
DOTNET_ENV := DOTNET_CLI_TELEMETRY_OPTOUT=1 DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE=true DOTNET_NOLOGO=1 \
	DOTNET_GENERATE_ASPNET_CERTIFICATE=false DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1 \
	MSBUILDDISABLENODEREUSE=1 UseSharedCompilation=false
CSHARP_RUN = LD_LIBRARY_PATH=$(STAGE)/lib SERVERS=$(SERVERS) MIRROR_SERVER=$(MIRROR_SERVER) $(DOTNET_ENV)
dotnet_here = $(DOTNET_ENV) ArtifactsPath=$(CSHARP_BUILD) $(DOTNET)
csharp_declarations = $(VENV)/bin/python $(CSHARP)/generate.py include/mcp_listen.h

NUGET_PACKAGE := $(DIST)/McpListen.$(VERSION).nupkg
NUGET_FILES := $(CSHARP_BUILD)/package-files
# .NET's names for the platforms.
nuget_runtime = $(subst windows,win,$(subst macos,osx,$(call system_of,$(1))))-$(if $(filter x86_64-%,$(1)),x64,arm64)
nuget_native = $(NUGET_FILES)/runtimes/$(call nuget_runtime,$(1))/native

PACKAGES += $(if $(shell command -v $(DOTNET)),$(NUGET_PACKAGE))
TESTS += test-csharp
LINTS += lint-csharp
.PHONY: test-csharp run-csharp-tests csharp-is-fresh generate-csharp lint-csharp run-csharp-lint

# It has a build folder of its own, since the tests may be compiling the same project.
$(NUGET_PACKAGE): $(shell find $(CSHARP)/McpListen -type f) $(CSHARP)/README.md $(LICENCES) \
		$(foreach platform,$(PLATFORMS),$(call shared_library,$(platform)))
	rm -rf $@ $(NUGET_FILES) && mkdir -p $(foreach platform,$(PLATFORMS),$(call nuget_native,$(platform)))
	$(foreach platform,$(PLATFORMS),cp $(call shared_library,$(platform)) $(call nuget_native,$(platform)) &&) \
		cp $(LICENCES) $(NUGET_FILES)
	$(DOTNET_ENV) ArtifactsPath=$(CSHARP_BUILD)/package $(DOTNET) pack $(CSHARP)/McpListen --verbosity quiet \
		--output $(@D) -property:Version=$(VERSION) -property:PackageFiles=$(NUGET_FILES)

test-csharp: stage $(filter $(NUGET_PACKAGE),$(PACKAGES))
	@scripts/need $@ $(DOTNET) -- $(MAKE) run-csharp-tests

lint-csharp: csharp-is-fresh
	@scripts/need $@ $(DOTNET) -- $(MAKE) run-csharp-lint

run-csharp-lint:
	$(dotnet_here) format whitespace --folder $(CSHARP) --verify-no-changes

# Files that are read later define these prerequisites, so they are expanded a second time.
.SECONDEXPANSION:
run-csharp-tests: csharp-is-fresh $$(SERVERS)/rust $$(SERVERS)/python-1.30 $$(SERVERS)/typescript-tasks $$(MIRROR_SERVER)
	$(dotnet_here) build $(CSHARP)/Tests --configuration Release --verbosity quiet
	$(CSHARP_RUN) timeout -s KILL 900 $(DOTNET) $(CSHARP_TESTS) $(CSHARP_TEST_NAME)
	$(CSHARP_RUN) scripts/need "test-csharp on Mono" mono -- \
		timeout -s KILL 900 mono $(CSHARP_TESTS) $(CSHARP_TEST_NAME)
	$(DOTNET_ENV) $(CSHARP)/check-example.sh $$(command -v $(DOTNET)) $(NUGET_PACKAGE) $(SERVERS)/rust

generate-csharp: $$(VENV_READY)
	$(csharp_declarations) >$(CSHARP_DECLARATIONS)

csharp-is-fresh: $$(VENV_READY)
	$(csharp_declarations) | diff $(CSHARP_DECLARATIONS) - || { echo "stale: run make generate-csharp"; exit 1; }
