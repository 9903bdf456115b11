# Fuzzing, outside CI: `make fuzz`, or `make fuzz-decoding FUZZ_SECONDS=60`. A failing input is left in target/fuzz.
# The same checks run on seeded inputs in tests/properties and, for `calls`, under the sanitizers.
FUZZ_SECONDS ?= 600
FUZZ_FLAGS := -max_len=2048 -timeout=90 -print_funcs=0 -print_final_stats=1
FUZZ_DIR := $(CURDIR)/target/fuzz
FUZZ_RUNS := $(patsubst fuzz/targets/%.rs,fuzz-%,$(wildcard fuzz/targets/*.rs))
CARGO_FUZZ_HOME := $(MCP_LISTEN_TOOLS)/cargo-fuzz

LINTS += lint-fuzz
.PHONY: fuzz fuzzers $(FUZZ_RUNS) lint-fuzz
fuzz: $(FUZZ_RUNS)

$(CARGO_FUZZ_HOME)/bin/cargo-fuzz:
	$(CARGO) install --debug --locked --root $(CARGO_FUZZ_HOME) cargo-fuzz@0.13.2

fuzzers: $(CARGO_FUZZ_HOME)/bin/cargo-fuzz
	PATH="$(CARGO_FUZZ_HOME)/bin:$$PATH" RUSTC_BOOTSTRAP=1 CFLAGS=-fsanitize=address \
		$(CARGO) fuzz build --codegen-units 16 --target $(SANITIZER_TARGET) --target-dir $(FUZZ_DIR)

# With an empty environment, the config reader finds nothing private to put in place of a ${VARIABLE}.
$(FUZZ_RUNS): fuzz-%: fuzzers
	mkdir -p $(FUZZ_DIR)/corpus/$*
	env -i HOME=$(FUZZ_DIR) PATH=/usr/bin $(FUZZ_DIR)/$(SANITIZER_TARGET)/release/$* $(FUZZ_DIR)/corpus/$* fuzz/seeds/$* \
		-max_total_time=$(FUZZ_SECONDS) -artifact_prefix=$(FUZZ_DIR)/$*- $(FUZZ_FLAGS)

# Other threads allocate during every series, so leaks are looked for only at the end of the run.
fuzz-calls: FUZZ_FLAGS += -detect_leaks=0 -len_control=0 -max_len=400

# In the library's own target folder, where lint-rust has checked the same dependencies.
lint-fuzz:
	$(CARGO) fmt --check --manifest-path fuzz/Cargo.toml
	$(CARGO) clippy --locked --manifest-path fuzz/Cargo.toml --target-dir target --no-default-features --features http \
		-- -D warnings
