# The servers that tests/tasks needs. The rules and variables that they share with the others are in servers.mk.
TOWER_TASKS_FLAGS := --locked --manifest-path tests/servers/tower/Cargo.toml --target-dir target/peers

.PHONY: task-servers lint-task-servers
task-servers: $(addprefix $(SERVERS)/,typescript-tasks fastmcp-tasks tower-tasks)
ABI_TEST_NEEDS += task-servers
LINTS += lint-task-servers

$(SERVERS)/typescript-tasks: $(NODE_SERVERS)/copied
	$(call node_launcher,tasks.js)

$(SERVERS)/fastmcp-tasks: $(SERVER_BUILDS)/fastmcp-tasks/installed
	$(call python_launcher,tasks.py)

$(SERVERS)/tower-tasks: $(wildcard tests/servers/tower/Cargo.* tests/servers/tower/src/*.rs)
	$(CARGO) build $(TOWER_TASKS_FLAGS)
	$(call launcher,"$(CURDIR)/target/peers/debug/tower-tasks")

# Clippy would check tower-mcp's dependencies a second time, for a few lines of ours.
lint-task-servers:
	$(CARGO) fmt --check --manifest-path tests/servers/tower/Cargo.toml
