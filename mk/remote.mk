# mcp-tail, the official conformance suite, and the server that tests/remote needs.
MCP_TAIL := $(CURDIR)/target/tools/mcp-tail
CONFORMANCE := $(CURDIR)/target/conformance
WITH_NODE_22 := PATH="$(MCP_LISTEN_TOOLS)/node22/bin:$$PATH"

.PHONY: mcp-tail conformance lint-mcp-tail
ABI_TEST_NEEDS += mcp-tail $(CURDIR)/target/servers/travel
TESTS += conformance
LINTS += lint-mcp-tail

mcp-tail: $(MCP_TAIL)

$(MCP_TAIL): $(wildcard tools/mcp-tail/*.[ch]) include/mcp_listen.h | lib
	mkdir -p $(@D)
	$(CC) $(C_FLAGS) -Wpedantic $(filter %.c,$^) $(C_LIBS) -o $@

lint-mcp-tail:
	@scripts/need $@ clang-format -- clang-format --dry-run --Werror tools/mcp-tail/*.[ch]

$(CURDIR)/target/servers/travel: $(CURDIR)/target/servers/python
	$(call launcher,env PYTHONPATH="$(CURDIR)/tests/servers/python" "$(SERVER_BUILDS)/python/bin/python" -B \
		"$(CURDIR)/tests/remote/travel_server.py")

$(CONFORMANCE)/installed: $(wildcard tests/conformance/package*.json)
	mkdir -p $(@D) && cp $^ $(@D)
	$(WITH_NODE_22) npm ci --prefix $(@D) --no-audit --no-fund --ignore-scripts
	touch $@

conformance: lib $(VENV_READY) $(CONFORMANCE)/installed
	$(WITH_NODE_22) tests/conformance/run $(CONFORMANCE)/node_modules/.bin/conformance $(VENV)/bin/python
