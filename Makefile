# The entry points. Each file in mk/ adds one area's rules, and its suites to TESTS and LINTS.
CARGO ?= cargo
# Where .ci/setup puts the toolchains that the system does not have.
export MCP_LISTEN_TOOLS ?= $(HOME)/.cache/mcp-listen

LIB_DIR := $(CURDIR)/target/release
WARNINGS := -Wall -Wextra -Werror
# How a C program in this checkout is compiled and linked.
C_FLAGS := -std=c99 -O2 -g $(WARNINGS) -I$(CURDIR)/include
C_LIBS := -L$(LIB_DIR) -Wl,-rpath,$(LIB_DIR) -lmcp_listen -pthread

.PHONY: lib fixtures test test-all lint clean
lib:
	$(CARGO) build --release --locked

include mk/libraries.mk
include $(filter-out mk/libraries.mk,$(sort $(wildcard mk/*.mk)))

# What several suites share. Some of them run a make of their own, so with --jobs this is made first.
fixtures: stage servers $(VENV_READY) $(ZIG_READY) $(C_ARCHIVES) $(CPP_BUILD)/mirror

# What guards the library itself, and needs only Rust, a C compiler and Python.
test: test-rust test-core test-guest
# The longest suites start first.
test-all: test-abi test-packaging test-windows test-sanitizers test $(TESTS)
lint: $(LINTS)

clean:
	rm -rf target
