# Signing in against real authorization servers. The tests against a scripted one are a part of test-abi.
AUTH := $(CURDIR)/target/auth
AUTH_SOURCES := $(CURDIR)/tests/auth/servers
# The other files of mk/ are read after this one, so their variables cannot name prerequisites here.
AUTH_SERVERS := $(addprefix $(CURDIR)/target/servers/,oauth oauth-fastmcp oidc-provider)
KEYCLOAK_VERSION := 26.7.3

ABI_TEST_NEEDS += $(AUTH)/reader
TESTS += test-auth-servers
.PHONY: test-auth-servers run-auth-server-tests test-keycloak

$(AUTH)/reader: tests/auth/reader.c include/mcp_listen.h | lib
	mkdir -p $(@D)
	$(CC) $(C_FLAGS) $< -o $@ $(C_LIBS)

# The bindings' tests sign in to this one.
servers: $(CURDIR)/target/servers/oauth

$(CURDIR)/target/servers/oauth: $(CURDIR)/target/servers/python
	$(call launcher,env PYTHONPATH="$(CURDIR)/tests/servers/python:$(CURDIR)/tests" \
		"$(SERVER_BUILDS)/python/bin/python" -B "$(AUTH_SOURCES)/protected_board.py")

$(CURDIR)/target/servers/oauth-fastmcp: $(CURDIR)/target/third-party/fastmcp-4/installed
	$(call launcher,env FASTMCP_CHECK_FOR_UPDATES=off FASTMCP_TELEMETRY_MODE=off FASTMCP_HOME="$(AUTH)/fastmcp" \
		"$(<D)/bin/python" "$(AUTH_SOURCES)/fastmcp_board.py")

$(AUTH)/node/installed: $(wildcard $(AUTH_SOURCES)/package*.json)
	mkdir -p $(@D) && cp $^ $(@D)
	$(WITH_NODE_22) npm ci --prefix $(@D) --no-audit --no-fund --ignore-scripts
	touch $@

# Node looks for packages beside a script.
$(CURDIR)/target/servers/oidc-provider: $(AUTH_SOURCES)/oidc-provider.js $(AUTH)/node/installed
	cp $< $(AUTH)/node
	$(call launcher,env $(WITH_NODE_22) node "$(AUTH)/node/$(<F)")

test-auth-servers:
	@$(WITH_NODE_22) scripts/need $@ node npm -- $(MAKE) run-auth-server-tests

run-auth-server-tests: lib $(AUTH_SERVERS) $(CURDIR)/target/venv/.ready
	$(PYTEST_APART) tests/auth/real_servers.py $(PYTEST_ARGS)

# Not in CI: it is a download of 176 MB, and takes minutes to start. It needs Maven, and Java 21 or later as JAVA_HOME.
$(AUTH)/keycloak-$(KEYCLOAK_VERSION)/unpacked:
	mkdir -p $(AUTH)
	mvn --batch-mode --quiet org.apache.maven.plugins:maven-dependency-plugin:3.11.0:unpack \
		-Dartifact=org.keycloak:keycloak-quarkus-dist:$(KEYCLOAK_VERSION):tar.gz -DoutputDirectory=$(AUTH) \
		-DmarkersDirectory=$(@D)
	touch $@

test-keycloak: lib $(AUTH)/keycloak-$(KEYCLOAK_VERSION)/unpacked $(CURDIR)/target/servers/oauth $(CURDIR)/target/venv/.ready
	KEYCLOAK=$(AUTH)/keycloak-$(KEYCLOAK_VERSION) $(PYTEST_APART) --timeout 1200 tests/auth/keycloak.py $(PYTEST_ARGS)
