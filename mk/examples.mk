# The C examples, built into target/examples, and the demo. Both need only Rust and a C compiler.
C_EXAMPLES := $(patsubst examples/%.c,target/examples/%,$(wildcard examples/*.c))

.PHONY: examples demo
examples: $(C_EXAMPLES)
ABI_TEST_NEEDS += examples

$(C_EXAMPLES): target/examples/%: examples/%.c examples/example.h include/mcp_listen.h | lib
	@mkdir -p $(@D)
	$(CC) $(C_FLAGS) $< -o $@ $(C_LIBS)

demo: examples server-rust
	target/examples/sprint target/servers/rust
