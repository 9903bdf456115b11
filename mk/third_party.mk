# Servers and gateways that others wrote, which docs/servers.md lists. No file of theirs is named test_*, so test-abi
# passes them by.
THIRD_PARTY := $(CURDIR)/target/third-party
THIRD_PARTY_SOURCES := tests/third_party/servers
THIRD_PARTY_PYTHON := $(patsubst $(THIRD_PARTY_SOURCES)/python/%.txt,$(THIRD_PARTY)/%/installed, \
	$(wildcard $(THIRD_PARTY_SOURCES)/python/*.txt))
THIRD_PARTY_JAVA := $(patsubst %,$(THIRD_PARTY)/%/compiled,java-2.0.0 java-2.2.0 spring)

TESTS += test-servers
LINTS += lint-third-party
.PHONY: test-servers run-server-tests third-party-servers lint-third-party

test-servers:
	@scripts/need $@ mvn javac -- $(MAKE) run-server-tests

third-party-servers: $(THIRD_PARTY_PYTHON) $(THIRD_PARTY)/node/copied $(THIRD_PARTY)/mcp-go $(THIRD_PARTY_JAVA)

# More workers than cores, since a watch spends most of its test waiting for the next poll.
run-server-tests: lib $(VENV_READY) third-party-servers
	$(PYTEST_APART) -n 8 --dist worksteal $(patsubst %,tests/third_party/%.py,stories quirks docs) \
		$(PYTEST_ARGS)

# Few of the installed modules are ever imported, so they are compiled only then.
$(THIRD_PARTY_PYTHON): $(THIRD_PARTY)/%/installed: $(THIRD_PARTY_SOURCES)/python/%.txt | $(VENV_READY)
	$(PYTHON) -m venv --clear --without-pip $(@D)
	$(VENV)/bin/pip --python $(@D)/bin/python install --quiet --disable-pip-version-check --no-deps --no-compile \
		--requirement $<
	touch $@

$(THIRD_PARTY)/node/installed: $(wildcard $(THIRD_PARTY_SOURCES)/node/package*.json)
	mkdir -p $(@D) && cp $^ $(@D)
	npm ci --prefix $(@D) --no-audit --no-fund --ignore-scripts
	touch $@

$(THIRD_PARTY)/node/copied: $(wildcard $(THIRD_PARTY_SOURCES)/node/*.js) | $(THIRD_PARTY)/node/installed
	cp $^ $(@D)
	touch $@

$(THIRD_PARTY)/mcp-go: $(wildcard $(THIRD_PARTY_SOURCES)/go/*)
	go build -C $(THIRD_PARTY_SOURCES)/go -o $@ .
	touch $@

# $(call fetch_jars,OPTIONS). Maven 3.8 does not lock its local repository, so one fetch runs at a time.
define fetch_jars
rm -rf $(@D) && mkdir -p $(@D)
flock $(THIRD_PARTY)/maven.lock mvn --batch-mode --quiet --file $< $(1) -DoutputDirectory=$(@D)/jars \
	-DmarkersDirectory=$(@D) org.apache.maven.plugins:maven-dependency-plugin:3.11.0:copy-dependencies
touch $@
endef

$(THIRD_PARTY)/java-%/fetched: $(THIRD_PARTY_SOURCES)/java/pom.xml
	$(call fetch_jars,-Dmcp.version=$*)

$(THIRD_PARTY)/spring/fetched: $(THIRD_PARTY_SOURCES)/spring/pom.xml
	$(call fetch_jars)

$(THIRD_PARTY)/java-2.0.0/compiled: $(patsubst %,$(THIRD_PARTY_SOURCES)/java/%.java,Counter Legacy)
$(THIRD_PARTY)/java-2.2.0/compiled: $(wildcard $(THIRD_PARTY_SOURCES)/java/*.java)
$(THIRD_PARTY)/spring/compiled: $(THIRD_PARTY_SOURCES)/spring/SpringCounter.java

# This is also Java's linter. The two warnings that are left out are about the jars, not about our code.
$(THIRD_PARTY_JAVA): %/compiled: %/fetched
	javac -Xlint:all,-classfile,-path -Werror -proc:none -cp '$(@D)/jars/*' -d $(@D)/classes $(filter %.java,$^)
	touch $@

lint-third-party: $(NODE_SERVERS)/copied
	$(NODE_SERVERS)/node_modules/.bin/eslint --config $(NODE_SERVERS)/eslint.config.js --max-warnings 0 \
		$(THIRD_PARTY_SOURCES)/node
	go vet -C $(THIRD_PARTY_SOURCES)/go .
	! gofmt -l $(THIRD_PARTY_SOURCES)/go | grep .
