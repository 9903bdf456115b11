# The Neovim plugin. `make nvim` assembles a folder that is ready for 'runtimepath'.
NVIM ?= $(firstword $(wildcard $(MCP_LISTEN_TOOLS)/nvim/bin/nvim) nvim)
NVIM_PLUGIN := $(CURDIR)/target/nvim/mcp-watch

TESTS += test-nvim
LINTS += lint-nvim
.PHONY: nvim test-nvim lint-nvim

# LuaJIT reads C declarations and knows the standard integer types, but has no preprocessor.
nvim: lib
	rm -rf $(NVIM_PLUGIN) && mkdir -p $(NVIM_PLUGIN)/lib
	cp -R examples/nvim/lua examples/nvim/plugin $(NVIM_PLUGIN)
	cp $(LIB_DIR)/libmcp_listen.$(if $(filter Darwin,$(shell uname)),dylib,so) $(NVIM_PLUGIN)/lib
	sed '/^#include/d' include/mcp_listen.h | $(CC) -std=c99 -E -P - >$(NVIM_PLUGIN)/lib/mcp_listen.cdef

test-nvim: nvim server-rust
	@SPRINT_SERVER=$(SERVERS)/rust scripts/need $@ $(NVIM) -- \
		$(NVIM) --headless --clean --cmd 'set runtimepath^=$(NVIM_PLUGIN)' -l examples/nvim/tests/watch_test.lua

lint-nvim:
	@scripts/need $@ luacheck -- luacheck --quiet --config examples/nvim/.luacheckrc examples/nvim
