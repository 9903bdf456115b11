# Servers on the official SDKs, for the tests of every area. Each has a launcher, target/servers/NAME.
SERVERS := $(CURDIR)/target/servers
SERVER_BUILDS := $(CURDIR)/target/server-builds
SPRINT_SERVER := $(CURDIR)/target/peers/debug/sprint-server
SPRINT_SERVER_FLAGS := --locked --manifest-path examples/sprint-server/Cargo.toml --target-dir target/peers
SERVER_NAMES := rust python python-plain typescript go python-1.30 python-1.9 typescript-1.32 everything

.PHONY: servers server-rust lint-servers lint-javascript
servers: $(addprefix $(SERVERS)/,$(SERVER_NAMES))
server-rust: $(SERVERS)/rust
ABI_TEST_NEEDS += servers
LINTS += lint-servers lint-javascript

# $(call launcher,COMMAND) writes a script that becomes COMMAND, so that a signal to it reaches the server itself.
launcher = @mkdir -p $(@D) && printf '\#!/bin/sh\nexec %s "$$@"\n' '$(1)' >$@.new && chmod +x $@.new && mv $@.new $@

$(SPRINT_SERVER): $(wildcard examples/sprint-server/Cargo.* examples/sprint-server/src/*.rs)
	$(CARGO) build $(SPRINT_SERVER_FLAGS)
	touch $@

$(SERVERS)/rust: $(SPRINT_SERVER)
	$(call launcher,"$<" --test-tools)

$(SERVERS)/go: $(wildcard tests/servers/go/*)
	go build -C tests/servers/go -o $@ .
	touch $@

$(SERVER_BUILDS)/%/installed: tests/servers/python/%.txt
	python3 -m venv --clear $(@D)
	$(@D)/bin/pip install --quiet --disable-pip-version-check --no-deps --requirement $<
	touch $@

python_launcher = $(call launcher,"$(<D)/bin/python" -B "$(CURDIR)/tests/servers/python/$(1)")

$(SERVERS)/python: $(SERVER_BUILDS)/python/installed
	$(call python_launcher,current.py)

$(SERVERS)/python-plain: $(SERVER_BUILDS)/python/installed
	$(call python_launcher,plain.py)

$(SERVERS)/python-1.30 $(SERVERS)/python-1.9: $(SERVERS)/%: $(SERVER_BUILDS)/%/installed
	$(call python_launcher,older.py)

# Node looks for packages beside a script, so the scripts are copied to where the packages are installed.
NODE_SERVERS := $(SERVER_BUILDS)/node

$(NODE_SERVERS)/installed: $(wildcard tests/servers/typescript/package*.json)
	mkdir -p $(@D) && cp $^ $(@D)
	npm ci --prefix $(@D) --no-audit --no-fund --ignore-scripts
	touch $@

$(NODE_SERVERS)/copied: $(wildcard tests/servers/typescript/*.js) | $(NODE_SERVERS)/installed
	cp $^ $(@D)
	touch $@

node_launcher = $(call launcher,"$(shell node -p process.execPath)" "$(NODE_SERVERS)/$(1)")

$(SERVERS)/typescript: $(NODE_SERVERS)/copied
	$(call node_launcher,current.js)

$(SERVERS)/typescript-1.32: $(NODE_SERVERS)/copied
	$(call node_launcher,older.js)

$(SERVERS)/everything: $(NODE_SERVERS)/copied
	$(call node_launcher,everything.js)

# The configuration's own imports are found only beside the packages.
lint-javascript: $(NODE_SERVERS)/copied
	$(NODE_SERVERS)/node_modules/.bin/eslint --config $(NODE_SERVERS)/eslint.config.js --max-warnings 0 \
		tests/servers/typescript benches/clients/typescript

lint-servers:
	$(CARGO) fmt --check --manifest-path examples/sprint-server/Cargo.toml
	$(CARGO) clippy $(SPRINT_SERVER_FLAGS) -- -D warnings
	go vet -C tests/servers/go .
	! gofmt -l tests/servers/go | grep .
