# The library for each platform that the packages carry. This file is read first, so any other may use its names in a rule:
#
#   PLATFORMS                       those that are built here; `make packages PLATFORMS=...` names others
#   $(call shared_library,PLATFORM) and static_library: files that make builds, once for all who need them
#   $(call c_compiler,PLATFORM)     and $(call static_needs,PLATFORM): to compile for it, and to link the static library
#   $(LICENCES)                     the files that must ship with a library
#   PACKAGES += $(DIST)/FILE        adds a file to `make packages`
VERSION := $(shell sed -n '1,/^version/s/^version = "\(.*\)"/\1/p' Cargo.toml)
MAJOR := $(firstword $(subst ., ,$(VERSION)))
DIST := $(CURDIR)/target/dist

# A platform is MACHINE-SYSTEM, as zig names it.
HOST := $(subst arm64,aarch64,$(shell uname -m))-$(if $(filter Darwin,$(shell uname -s)),macos,linux)
CROSS_RUST := $(MCP_LISTEN_TOOLS)/rust-cross/bin
PLATFORMS ?= $(sort $(HOST) $(if $(wildcard $(CROSS_RUST)/rustc),x86_64-linux aarch64-linux x86_64-windows))
# These are built unoptimised, which saves CI minutes on platforms that it only emulates. Never for a release.
UNOPTIMISED_PLATFORMS ?=

ZIG_HOME := $(CURDIR)/target/zig
ZIG := $(ZIG_HOME)/bin/python -m ziglang
ZIG_READY := $(ZIG_HOME)/.ready
OLDEST_GLIBC := 2.17
OLDEST_MACOS := 11.0

machine_of = $(firstword $(subst -, ,$(1)))
system_of = $(lastword $(subst -, ,$(1)))
# $(call for_system,TABLE,PLATFORM) looks up the platform's row in one of the tables below.
for_system = $(call $(1).$(call system_of,$(2)),$(call machine_of,$(2)))

RUST_TARGET.linux = $(1)-unknown-linux-gnu
RUST_TARGET.macos = $(1)-apple-darwin
RUST_TARGET.windows = $(1)-pc-windows-gnu

CARGO_BUILD.linux = zigbuild --target $(RUST_TARGET.linux).$(OLDEST_GLIBC)
CARGO_BUILD.macos = build --target $(RUST_TARGET.macos)
CARGO_BUILD.windows = build --target $(RUST_TARGET.windows)

C_COMPILER.linux = $(ZIG) cc -target $(1)-linux-gnu.$(OLDEST_GLIBC)
C_COMPILER.macos = cc -target $(subst aarch64,arm64,$(1))-apple-macos$(OLDEST_MACOS)
C_COMPILER.windows = $(1)-w64-mingw32-gcc

SHARED_NAME.linux := libmcp_listen.so
SHARED_NAME.macos := libmcp_listen.dylib
SHARED_NAME.windows := mcp_listen.dll

# The name by which a program that is linked to the shared library looks for it. build.rs sets it.
SONAME.linux := libmcp_listen.so.$(MAJOR)
SONAME.macos := libmcp_listen.$(MAJOR).dylib
SONAME.windows := mcp_listen.dll

# Unlike gcc and clang, zig adds no unwinder by itself, so with it the static library also takes -lunwind.
STATIC_NEEDS.linux := -lpthread -ldl -lm -lrt -lutil
STATIC_NEEDS.macos := -framework CoreFoundation -framework Security -framework SystemConfiguration -liconv
STATIC_NEEDS.windows := -ladvapi32 -lbcrypt -lcrypt32 -ldbghelp -lntdll -luserenv -lws2_32 -l:libpthread.a

rust_target = $(call for_system,RUST_TARGET,$(1))
c_compiler = $(call for_system,C_COMPILER,$(1))
static_needs = $(call for_system,STATIC_NEEDS,$(1))
library_folder = $(CURDIR)/target/platforms/$(1)/$(call rust_target,$(1))/release
shared_library = $(call library_folder,$(1))/$(call for_system,SHARED_NAME,$(1))
static_library = $(call library_folder,$(1))/libmcp_listen.a

# ---- Building ----

$(ZIG_READY): packaging/requirements.txt
	python3 -m venv $(ZIG_HOME)
	$(ZIG_HOME)/bin/pip install --quiet --disable-pip-version-check -r $<
	touch $@

# Where the Rust on PATH has no standard library for a target, the one from .ci/setup builds it from source.
has_std = $(wildcard $(shell rustc --print target-libdir --target $(call rust_target,$(1))))
std_from_source = $(if $(call has_std,$(1)),,$(wildcard $(CROSS_RUST)/rustc))
UNOPTIMISED := CARGO_PROFILE_RELEASE_OPT_LEVEL=0 CARGO_PROFILE_RELEASE_LTO=off CARGO_PROFILE_RELEASE_CODEGEN_UNITS=16

# $(call cargo_build,PLATFORM). Each has a target folder of its own, so that they build side by side.
cargo_build = env PATH="$(ZIG_HOME)/bin:$$PATH:$(CROSS_RUST)" MACOSX_DEPLOYMENT_TARGET=$(OLDEST_MACOS) \
	$(if $(call std_from_source,$(1)),RUSTC=$(CROSS_RUST)/rustc RUSTC_BOOTSTRAP=1) \
	$(if $(filter $(1),$(UNOPTIMISED_PLATFORMS)),$(UNOPTIMISED)) \
	$(CARGO) $(call for_system,CARGO_BUILD,$(1)) $(if $(call std_from_source,$(1)),-Zbuild-std) \
	--release --locked --target-dir $(CURDIR)/target/platforms/$(1)

define platform_rules
.PHONY: library-$(1)
library-$(1): $(if $(filter %-linux,$(1)),$(ZIG_READY))
	$$(call cargo_build,$(1))

$(call shared_library,$(1)) $(call static_library,$(1)): library-$(1) ;
endef
$(foreach platform,$(sort $(HOST) $(PLATFORMS)),$(eval $(call platform_rules,$(platform))))

# ---- Licences ----

NOTICES := $(CURDIR)/target/notices/THIRD-PARTY-NOTICES
RUST_NOTICES := $(wildcard $(shell rustc --print sysroot 2>/dev/null)/share/doc/rust/COPYRIGHT-library.html)
LICENCES := $(CURDIR)/LICENSE-APACHE $(CURDIR)/LICENSE-MIT $(NOTICES) $(RUST_NOTICES)

# One list serves every package, so it has the crates of every system.
$(NOTICES): packaging/notices.py Cargo.lock
	@mkdir -p $(@D)
	python3 $< $(foreach system,linux macos windows,--target $(call rust_target,x86_64-$(system))) >$@.$$$$ && mv $@.$$$$ $@
