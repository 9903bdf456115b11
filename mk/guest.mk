# The library as a guest in a C program. `make test-guest-closing CASES=shutdown` runs some cases of one program.
TESTS += test-guest

# To run under a sanitizer, override these three, and leave out the programs that replace parts of libc.
GUEST_DIR ?= target/guest
GUEST_SANITIZE ?=
GUEST_LIBS ?= $(C_LIBS)
GUEST_PLAIN := callbacks closing twins pump logging races leaving
GUEST_PROGRAMS ?= $(GUEST_PLAIN) manners children fork abi frugality stalls threads clock exhaustion reload panics

GUEST_CC = $(CC) $(C_FLAGS) -std=c11 -D_GNU_SOURCE $(GUEST_SANITIZE) -DBOARD_SERVER='"$(CURDIR)/target/servers/rust"'
GUEST_HEADERS := $(wildcard tests/guest/*/*.h include/mcp_listen.h)
GUEST_HARNESS := $(addprefix $(GUEST_DIR)/support/,harness.o process.o server.o)
GUEST_SUPPORT := $(GUEST_HARNESS) $(addprefix $(GUEST_DIR)/support/,board.o recorders.o)
GUEST_PLUGINS := $(addprefix $(GUEST_DIR)/,shared.so neighbour.so static.so)
GUEST_STATIC_LIBS := -pthread -ldl -lm
GUEST_RUNS := $(GUEST_PROGRAMS:%=test-guest-%)

.PHONY: test-guest $(GUEST_RUNS) lib-with-panics
test-guest: $(GUEST_RUNS)

$(GUEST_RUNS): test-guest-%: $(GUEST_DIR)/% lib server-rust
	$< $(CASES)

$(GUEST_SUPPORT): $(GUEST_DIR)/%.o: tests/guest/%.c $(GUEST_HEADERS)
	@mkdir -p $(@D)
	$(GUEST_CC) -c $< -o $@

$(GUEST_DIR)/%: tests/guest/%.c $(GUEST_SUPPORT) | lib
	$(GUEST_CC) $^ $(GUEST_LIBS) -ldl -o $@

$(GUEST_DIR)/abi: private GUEST_CC += -DSHARED_LIBRARY='"$(LIB_DIR)/libmcp_listen.so"' \
  -DEXPORTS='"$(CURDIR)/tests/guest/exports.txt"'

$(GUEST_DIR)/reload: tests/guest/reload/editor.c $(GUEST_HARNESS) | $(GUEST_PLUGINS)
	$(GUEST_CC) -DPLUGIN_FOLDER='"$(realpath $(GUEST_DIR))"' $^ -pthread -ldl -o $@

$(GUEST_DIR)/shared.so $(GUEST_DIR)/neighbour.so: tests/guest/reload/plugin.c $(GUEST_SUPPORT) | lib
	$(GUEST_CC) -shared -fPIC -DOWNS_LIBRARY=false $< $(GUEST_LIBS) -o $@

$(GUEST_DIR)/static.so: tests/guest/reload/plugin.c $(GUEST_SUPPORT) lib
	$(GUEST_CC) -shared -fPIC -DOWNS_LIBRARY=true $< $(LIB_DIR)/libmcp_listen.a -Wl,--exclude-libs,ALL,--gc-sections \
	  $(GUEST_STATIC_LIBS) -o $@

lib-with-panics:
	$(CARGO) build --locked --no-default-features --features test-panics --target-dir target/panics

$(GUEST_DIR)/panics: tests/guest/panics.c $(GUEST_SUPPORT) lib-with-panics
	$(GUEST_CC) $< $(GUEST_SUPPORT) target/panics/debug/libmcp_listen.a $(GUEST_STATIC_LIBS) -o $@
