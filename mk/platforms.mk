# Other systems, from Linux: Windows under Wine, Arm under QEMU, glibc 2.17, and macOS, which is only compiled.
# The first three run what the C archives hold. The tests' files are not named test_*, so that test-abi passes them by.
CROSS := $(CURDIR)/target/cross
# For linting and for macOS. Windows' standard library is built from source, which takes RUSTC_BOOTSTRAP.
CROSS_ENV := env PATH="$(CROSS_RUST):$(ZIG_HOME)/bin:$$PATH" RUSTC_BOOTSTRAP=1 \
	CARGO_TARGET_DIR=$(CROSS) CARGO_PROFILE_DEV_DEBUG=false CARGO_INCREMENTAL=0
WINDOWS := $(call rust_target,x86_64-windows)
MACOS := $(call rust_target,aarch64-macos)
WINDOWS_BOARD := $(CROSS)/board.exe
WINE := $(MCP_LISTEN_TOOLS)/trixie/usr/lib/wine/wine64
OLD_GLIBC := $(MCP_LISTEN_TOOLS)/glibc-2.17/x86_64-conda-linux-gnu/sysroot/lib64
ARM_GLIBC := /usr/aarch64-linux-gnu

TESTS += test-windows test-arm test-macos test-old-linux
LINTS += lint-platforms
.PHONY: test-windows run-windows-tests test-arm run-arm-tests test-macos test-old-linux lint-platforms

# $(call run_on,PLATFORM,FILE)
run_on = env INSTALLED=$(call c_tree,$(1)) PLATFORM_CC="$(call c_compiler,$(1))" \
	$(VENV)/bin/pytest tests/platforms/$(2) $(PYTEST_ARGS)

# ---- Windows ----

test-windows:
	@scripts/need $@ $(CROSS_RUST)/rustc $(call c_compiler,x86_64-windows) nasm go $(WINE) -- $(MAKE) run-windows-tests

$(WINDOWS_BOARD): $(wildcard tests/servers/go/*)
	GOOS=windows go build -C tests/servers/go -o $@ .
	touch $@

.SECONDEXPANSION:
run-windows-tests: lib $(call c_archive,x86_64-windows) $(WINDOWS_BOARD) server-rust $$(SERVERS)/oauth $$(VENV_READY)
	WINDOWS_BOARD=$(WINDOWS_BOARD) $(call run_on,x86_64-windows,windows.py)

# ---- Linux on Arm ----

test-arm:
	@scripts/need $@ $(CROSS_RUST)/rustc qemu-aarch64 $(ARM_GLIBC)/lib/ld-linux-aarch64.so.1 -- $(MAKE) run-arm-tests

run-arm-tests: lib $(call c_archive,aarch64-linux) server-rust $$(VENV_READY)
	QEMU_LD_PREFIX=$(ARM_GLIBC) $(call run_on,aarch64-linux,arm.py)

# ---- macOS ----

# Linking proves that libSystem has all that src/os calls. HTTP is left to clippy: it needs Apple's frameworks to link.
test-macos: $(ZIG_READY)
	@scripts/need $@ $(CROSS_RUST)/cargo -- $(CROSS_ENV) sh -exc '\
		cargo zigbuild --locked --no-default-features --target $(MACOS); \
		$(ZIG) cc -target aarch64-macos $(C_FLAGS) examples/sprint.c -L$(CROSS)/$(MACOS)/debug -lmcp_listen \
			-o $(CROSS)/$(MACOS)/sprint'

# ---- The oldest Linux ----

test-old-linux: lib dist server-rust $$(VENV_READY)
	@OLD_GLIBC=$(OLD_GLIBC) scripts/need $@ $(OLD_GLIBC)/ld-2.17.so -- $(call run_on,$(HOST),old_linux.py)

# No code of Windows' own depends on TLS, so it is linted without that. On that target clippy asks for
# `const` in a thread_local! that already has it.
lint-platforms: $(ZIG_READY)
	@scripts/need $@ $(CROSS_RUST)/cargo -- $(CROSS_ENV) sh -exc '\
		cargo clippy --locked --no-default-features --features http -Zbuild-std --target $(WINDOWS) -- -D warnings \
			-A clippy::missing_const_for_thread_local; \
		cargo-zigbuild clippy --locked --target $(MACOS) -- -D warnings'
