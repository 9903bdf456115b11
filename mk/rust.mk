# The Rust side's own checks: unit and property tests, the watch's simulation, and the header.
.PHONY: test-rust lint-rust header
TESTS += test-rust
LINTS += lint-rust

test-rust:
	$(CARGO) test --locked

header:
	WRITE_HEADER=1 $(CARGO) test --locked --test header

lint-rust:
	$(CARGO) fmt --check
	$(CARGO) clippy --locked --all-targets -- -D warnings
	$(CARGO) clippy --locked --no-default-features -- -D warnings
	$(CARGO) clippy --locked --no-default-features --features http -- -D warnings
