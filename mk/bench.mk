# `make bench ARGS=...` measures the library, alone and beside the official SDKs: see benches/README.md.
BENCH := target/bench
BENCH_CLIENTS := benches/clients
BENCH_PACKAGE := --manifest-path benches/Cargo.toml
BENCH_BUILD := $(BENCH_PACKAGE) --locked --target-dir target/peers
BENCH_RUN = PYTHONPATH=tests $(VENV)/bin/python -B -m benches.runner
# The bindings find the library as it is staged.
BENCH_STAGED = PKG_CONFIG_PATH=$(STAGE)/lib/pkgconfig

TESTS += test-bench
LINTS += lint-bench
.PHONY: bench bench-peers bench-programs test-bench lint-bench

# $(call run_bench,ARGUMENTS) builds only the clients that the run needs. Only the tables go to stdout.
define run_bench
	+@$(MAKE) -s bench-programs BENCH_PROGRAMS="$(if $(filter -h --help,$(1)),,$$($(BENCH_RUN) --programs $(1)))" >&2
	@$(BENCH_RUN) $(1)
endef

# Files that are read later define some prerequisites, so they are expanded a second time.
.SECONDEXPANSION:
bench test-bench: lib stage bench-peers $$(VENV_READY)

bench:
	$(call run_bench,$(ARGS))

# The servers' rule installs the Python SDK, and must not run twice at once.
test-bench: $$(SERVER_BUILDS)/python/installed
	$(call run_bench,--smoke)

bench-peers:
	@$(CARGO) build --release $(BENCH_BUILD)

bench-programs: $(BENCH)/bench-c $(BENCH_PROGRAMS)

# $(call bench_build,PROGRAMS,COMMAND) leaves the target unmade if a program is absent, and the runner then skips it.
bench_build = mkdir -p $(BENCH) && scripts/need $(@F) $(1) -- $(2)

$(BENCH)/bench-c: $(wildcard $(BENCH_CLIENTS)/c/*) include/mcp_listen.h
	mkdir -p $(@D)
	$(CC) $(C_FLAGS) -std=c11 $(filter %.c,$^) -o $@ $(C_LIBS)

$(BENCH)/bench-cpp: $(BENCH_CLIENTS)/cpp/main.cpp $$(CPP_HEADERS)
	$(call bench_build,$(CXX),$(CXX) $(CPP_FLAGS) -O2 $< -o $@ $(C_LIBS))

BENCH_GO_SOURCES := $(wildcard $(BENCH_CLIENTS)/go/go.* $(BENCH_CLIENTS)/go/*/*.go)

$(BENCH)/bench-go-sdk: $(BENCH_GO_SOURCES)
	$(call bench_build,go,go build -C $(BENCH_CLIENTS)/go -o $(CURDIR)/$@ ./sdk)

$(BENCH)/bench-go-binding: $(BENCH_GO_SOURCES) $(wildcard bindings/go/*.go) include/mcp_listen.h
	$(call bench_build,go pkg-config,env $(BENCH_STAGED) \
		go build -C $(BENCH_CLIENTS)/go -ldflags=-r=$(STAGE)/lib -o $(CURDIR)/$@ ./binding)

$(BENCH)/bench-python-sdk: $$(SERVER_BUILDS)/python/installed
	$(call launcher,"$(<D)/bin/python" -B "$(CURDIR)/$(BENCH_CLIENTS)/python/main.py")

$(BENCH)/node/installed: $(wildcard $(BENCH_CLIENTS)/typescript/package*.json)
	mkdir -p $(@D) && cp $^ $(@D)
	npm ci --prefix $(@D) --no-audit --no-fund --ignore-scripts
	touch $@

$(BENCH)/bench-typescript-sdk: $(BENCH_CLIENTS)/typescript/main.js $(BENCH)/node/installed
	cp $< $(BENCH)/node
	$(call launcher,"$(shell node -p process.execPath)" "$(CURDIR)/$(BENCH)/node/main.js")

BENCH_SWIFT = $(BESIDE_SWIFT) swift build --package-path $(BENCH_CLIENTS)/swift-binding --scratch-path $(BENCH)/swift \
	--configuration release -Xswiftc -warnings-as-errors

$(BENCH)/bench-swift: $(shell find $(BENCH_CLIENTS)/swift-binding bindings/swift/Sources -type f) include/mcp_listen.h
	$(call bench_build,$(SWIFT_PROGRAM),env $(BENCH_STAGED) $(BENCH_SWIFT))
	$(call bench_launcher,$(SWIFT_PROGRAM),$(abspath $(BESIDE_SWIFT) $(BENCH)/swift/release/bench-swift))

$(BENCH)/bench-csharp: $(shell find $(BENCH_CLIENTS)/csharp bindings/csharp/McpListen -type f)
	$(call bench_build,$(DOTNET),env $(DOTNET_ENV) ArtifactsPath=$(CURDIR)/$(BENCH)/csharp \
		$(DOTNET) build $(BENCH_CLIENTS)/csharp --configuration Release --verbosity quiet \
		--configfile bindings/csharp/nuget.config)
	$(call bench_launcher,$(DOTNET),$(DOTNET) $(CURDIR)/$(BENCH)/csharp/bin/Bench/release/Bench.dll)

# $(call bench_launcher,PROGRAM,COMMAND)
bench_launcher = $(if $(shell command -v $(1)),$(call launcher,env LD_LIBRARY_PATH="$(STAGE)/lib" $(2)))

# The smoke run has no C# client, so it is compiled here.
lint-bench: stage $(BENCH)/bench-csharp
	$(CARGO) fmt $(BENCH_PACKAGE) --check
	$(CARGO) clippy $(BENCH_BUILD) -- -D warnings
	scripts/need $@ clang-format -- clang-format --dry-run --Werror $(BENCH_CLIENTS)/c/* $(BENCH_CLIENTS)/cpp/*
	$(call with_go,go vet -C $(BENCH_CLIENTS)/go ./...)
	$(call with_go,sh -c '! gofmt -l $(BENCH_CLIENTS)/go | grep .')
	scripts/need $@ $(SWIFT_PROGRAM) -- $(BESIDE_SWIFT) swift format lint --strict --recursive \
		--configuration bindings/swift/.swift-format $(BENCH_CLIENTS)/swift-binding
