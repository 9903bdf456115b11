# The Swift binding, built against the staged installation.
SWIFT_PACKAGE := bindings/swift
SWIFT_SERVERS = $(SERVERS)/python-1.30 $(CPP_BUILD)/mirror $(SERVERS)/typescript-tasks
# Swift runs in the chroot that .ci/setup makes, if it is installed there, and otherwise from PATH.
CHROOT_SWIFT := $(wildcard $(MCP_LISTEN_TOOLS)/trixie/usr/libexec/swift/bin/swift)
SWIFT_PROGRAM := $(or $(CHROOT_SWIFT),swift)
BESIDE_SWIFT := $(if $(CHROOT_SWIFT),scripts/in-chroot)
SWIFT_ENV = PKG_CONFIG_PATH=$(STAGE)/lib/pkgconfig LD_LIBRARY_PATH=$(STAGE)/lib SPRINT_SERVER=$(SERVERS)/rust

TESTS += test-swift
LINTS += lint-swift
.PHONY: test-swift run-swift-tests lint-swift

test-swift: stage
	@scripts/need $@ $(SWIFT_PROGRAM) -- $(MAKE) run-swift-tests

run-swift-tests: $(SERVERS)/rust $(SWIFT_SERVERS)
	$(SWIFT_ENV) $(SWIFT_PACKAGE)/Tests/with-servers.sh $(SWIFT_SERVERS) \
		$(BESIDE_SWIFT) timeout 1200 swift test --scratch-path target/swift \
		--disable-xctest -Xswiftc -warnings-as-errors $(SWIFT_TEST_ARGS)
	$(SWIFT_ENV) $(BESIDE_SWIFT) $(SWIFT_PACKAGE)/check-example.sh $(SERVERS)/rust

lint-swift:
	scripts/need $@ $(SWIFT_PROGRAM) -- $(BESIDE_SWIFT) swift format lint --strict --recursive \
		--configuration $(SWIFT_PACKAGE)/.swift-format Package.swift $(SWIFT_PACKAGE)
