# The Rust side's own checks: unit and property tests, the watch's simulation, and the header.
.PHONY: test-rust lint-rust header
TESTS += test-rust
LINTS += lint-rust

test-rust:
	$(CARGO) test --locked

# The header, and all that is generated from it.
header: $(VENV_READY)
	WRITE_HEADER=1 $(CARGO) test --locked --test header
	$(VENV)/bin/python -m bindings.generator
	@$(MAKE) -s generate-csharp generate-python

lint-rust:
	$(CARGO) fmt --check
	$(CARGO) clippy --locked --all-targets -- -D warnings
	$(CARGO) clippy --locked --no-default-features -- -D warnings
	$(CARGO) clippy --locked --no-default-features --features http -- -D warnings
