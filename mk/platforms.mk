# Other systems, from Linux: Windows under Wine, glibc 2.17, and macOS, which is only compiled.
# The tests' files are not named test_*, so that test-abi does not wait for these builds.
CROSS := $(CURDIR)/target/cross
CROSS_RUST := $(MCP_LISTEN_TOOLS)/rust-cross/bin
# Unoptimised, for a quick build. Windows' standard library is built from source, which takes RUSTC_BOOTSTRAP.
CROSS_ENV := env PATH="$(CROSS_RUST):$(ZIG_HOME)/bin:$$PATH" RUSTC_BOOTSTRAP=1 \
	CARGO_TARGET_DIR=$(CROSS) CARGO_PROFILE_DEV_DEBUG=false CARGO_INCREMENTAL=0
WINDOWS := x86_64-pc-windows-gnu
MACOS := aarch64-apple-darwin
MINGW := x86_64-w64-mingw32-gcc
WINDOWS_BIN := $(CROSS)/$(WINDOWS)/debug
OLD_GLIBC := $(MCP_LISTEN_TOOLS)/glibc-2.17/x86_64-conda-linux-gnu/sysroot/lib64

TESTS += test-windows test-macos test-old-linux
LINTS += lint-platforms
.PHONY: test-windows run-windows-tests windows-library test-macos test-old-linux lint-platforms

# ---- Windows ----

test-windows:
	@scripts/need $@ $(CROSS_RUST)/cargo $(MINGW) nasm go $(MCP_LISTEN_TOOLS)/trixie/usr/lib/wine/wine64 -- \
		$(MAKE) run-windows-tests

windows-library:
	$(CROSS_ENV) cargo build --locked -Zbuild-std --target $(WINDOWS)

$(WINDOWS_BIN)/board.exe: $(wildcard tests/servers/go/*)
	GOOS=windows go build -C tests/servers/go -o $@ .
	touch $@

.SECONDEXPANSION:
run-windows-tests: lib windows-library $(WINDOWS_BIN)/board.exe server-rust $$(VENV_READY)
	WINDOWS_BIN=$(WINDOWS_BIN) $(VENV)/bin/pytest tests/platforms/windows.py $(PYTEST_ARGS)

# ---- macOS ----

# Linking proves that libSystem has all that src/os calls. HTTP is left to clippy: it needs Apple's frameworks to link.
test-macos: $(ZIG_READY)
	@scripts/need $@ $(CROSS_RUST)/cargo -- $(CROSS_ENV) sh -exc '\
		cargo zigbuild --locked --no-default-features --target $(MACOS); \
		$(ZIG) cc -target aarch64-macos $(C_FLAGS) examples/sprint.c -L$(CROSS)/$(MACOS)/debug -lmcp_listen \
			-o $(CROSS)/$(MACOS)/sprint'

# ---- The oldest Linux ----

test-old-linux: lib dist server-rust $$(VENV_READY)
	@DIST_TREE=$(DIST_TREE) OLD_GLIBC=$(OLD_GLIBC) OLD_GLIBC_CC="$(OLD_GLIBC_CC)" \
		scripts/need $@ $(OLD_GLIBC)/ld-2.17.so -- $(VENV)/bin/pytest tests/platforms/old_linux.py $(PYTEST_ARGS)

# No code of Windows' own depends on a feature, so it is linted without them. On that target clippy asks for
# `const` in a thread_local! that already has it.
lint-platforms: $(ZIG_READY)
	@scripts/need $@ $(CROSS_RUST)/cargo -- $(CROSS_ENV) sh -exc '\
		cargo clippy --locked --no-default-features -Zbuild-std --target $(WINDOWS) -- -D warnings \
			-A clippy::missing_const_for_thread_local; \
		cargo-zigbuild clippy --locked --target $(MACOS) -- -D warnings'
