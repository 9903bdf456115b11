# The C tests under AddressSanitizer, with leak detection, and under ThreadSanitizer. The Rust side is instrumented
# too. tests/sanitizers/settings.c has the one report that is suppressed.
# Some cases of one program: `make test-sanitizer-thread SANITIZED=closing CASES=shutdown`.
TESTS += test-sanitizers

# Left out: `fork`, in whose children all that the vanished threads held counts as leaked; the programs that replace
# parts of libc, as the sanitizers do themselves; `manners` and `threads`, about signals, idleness and counts
# of threads; and those that need another build of the library.
SANITIZED ?= $(GUEST_PLAIN) children calls
SANITIZER_ROUNDS ?= 300
SANITIZER_TARGET := x86_64-unknown-linux-gnu
SANITIZER_RUST := $(MCP_LISTEN_TOOLS)/rust-cross
SANITIZER_RUNS := test-sanitizer-address test-sanitizer-thread
SANITIZER_RUNTIME_address := asan
SANITIZER_RUNTIME_thread := tsan
# ThreadSanitizer would take what the standard library's locks guard for races, unless it sees inside them.
SANITIZER_CARGO_thread := -Zbuild-std

# These are for the rules below, in which $* is the sanitizer.
SANITIZER_DIR = $(CURDIR)/target/sanitizers/$*
SANITIZER_LIB_DIR = $(SANITIZER_DIR)/$(SANITIZER_TARGET)/debug
# Rust's runtime serves both languages, since gcc's is too old for Rust's code. -nodefaultlibs keeps gcc's out.
SANITIZER_LIBS = tests/sanitizers/settings.c -nodefaultlibs -rdynamic -Wl,--whole-archive \
	$(SANITIZER_RUST)/lib/rustlib/$(SANITIZER_TARGET)/lib/librustc-stable_rt.$(SANITIZER_RUNTIME_$*).a \
	-Wl,--no-whole-archive -L$(SANITIZER_LIB_DIR) -Wl,-rpath,$(SANITIZER_LIB_DIR) -lmcp_listen \
	-lstdc++ -lm -lc -lgcc_s -lgcc

.PHONY: test-sanitizers $(SANITIZER_RUNS)
test-sanitizers: $(SANITIZER_RUNS)

$(SANITIZER_RUNS): test-sanitizer-%: server-rust
	@scripts/need $@ $(SANITIZER_RUST)/bin/cargo -- $(MAKE) sanitized-tests-$*

sanitized-library-%:
	PATH="$(SANITIZER_RUST)/bin:$$PATH" RUSTC_BOOTSTRAP=1 RUSTFLAGS=-Zsanitizer=$* CARGO_INCREMENTAL=0 \
		cargo build --locked --no-default-features --features http $(SANITIZER_CARGO_$*) \
		--target $(SANITIZER_TARGET) --target-dir $(SANITIZER_DIR)

sanitized-tests-%: sanitized-library-%
	ROUNDS=$(SANITIZER_ROUNDS) $(MAKE) -o lib -o server-rust test-guest GUEST_PROGRAMS="$(SANITIZED)" \
		GUEST_DIR=$(SANITIZER_DIR)/guest GUEST_LIBS="$(SANITIZER_LIBS)" \
		GUEST_SANITIZE="-fsanitize=$* -O1 -fno-omit-frame-pointer"

# The fuzzer's check of the API, on seeded input.
$(GUEST_DIR)/calls: tests/properties/calls.c $(wildcard fuzz/calls/*) $(GUEST_HARNESS)
	$(GUEST_CC) $(filter-out %.h,$^) $(GUEST_LIBS) -o $@
