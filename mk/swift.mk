# The Swift binding, built against the staged installation.
SWIFT_PACKAGE := bindings/swift
SWIFT_MIRROR = $(CPP_BUILD)/mirror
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

run-swift-tests: $(SERVERS)/rust $(SERVERS)/python-1.30 $(SWIFT_MIRROR)
	$(SWIFT_ENV) $(SWIFT_PACKAGE)/Tests/with-servers.sh $(SERVERS)/python-1.30 $(SWIFT_MIRROR) \
		$(BESIDE_SWIFT) timeout 1200 swift test --package-path $(SWIFT_PACKAGE) --scratch-path target/swift \
		--disable-xctest -Xswiftc -warnings-as-errors $(SWIFT_TEST_ARGS)
	$(SWIFT_ENV) $(BESIDE_SWIFT) $(SWIFT_PACKAGE)/check-example.sh $(SERVERS)/rust

lint-swift:
	scripts/need $@ $(SWIFT_PROGRAM) -- $(BESIDE_SWIFT) swift format lint --strict --recursive $(SWIFT_PACKAGE)
