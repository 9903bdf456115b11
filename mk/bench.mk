# `make bench ARGS=...` measures the library beside rmcp: see benches/README.md.
BENCH_PACKAGE := --manifest-path benches/Cargo.toml
BENCH_BUILD := $(BENCH_PACKAGE) --locked --target-dir target/peers
BENCH_RUN := python3 -m benches.runner

.PHONY: bench bench-peers test-bench lint-bench
bench-peers:
	$(CARGO) build --release $(BENCH_BUILD)

target/bench/bench-c: benches/clients/mcp_listen.c include/mcp_listen.h | lib
	@mkdir -p $(@D)
	$(CC) $(C_FLAGS) $< -o $@ $(C_LIBS)

bench: target/bench/bench-c bench-peers
	@$(BENCH_RUN) $(ARGS)

test-bench: target/bench/bench-c bench-peers
	$(BENCH_RUN) --smoke --rounds 1

lint-bench:
	$(CARGO) fmt $(BENCH_PACKAGE) --check
	$(CARGO) clippy $(BENCH_BUILD) -- -D warnings

TESTS += test-bench
LINTS += lint-bench
