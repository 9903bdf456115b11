# `make install PREFIX=...`, `make dist`, and `make stage`, the installation that the bindings are built against.
PREFIX ?= /usr/local
STAGE := $(CURDIR)/target/stage
VERSION := $(shell sed -n '1,/^version/s/^version = "\(.*\)"/\1/p' Cargo.toml)
MAJOR := $(firstword $(subst ., ,$(VERSION)))
SYSTEM := $(shell uname -s)
MACHINE := $(shell uname -m)

# The static library to install, and where to link the rest from it. `make dist` names others.
ARCHIVE := $(LIB_DIR)/libmcp_listen.a
LINKED := target/linked

ifeq ($(SYSTEM),Darwin)
LINK_NAME := libmcp_listen.dylib
SONAME := libmcp_listen.$(MAJOR).dylib
STATIC_NEEDS := -framework CoreFoundation -framework Security -framework SystemConfiguration -liconv
SHARED_FLAGS = -dynamiclib -Wl,-force_load,$(ARCHIVE) -Wl,-install_name,@rpath/$(SONAME) \
	'-Wl,-exported_symbol,_mcp_*' -Wl,-dead_strip,-S
ORIGIN := @loader_path
else
LINK_NAME := libmcp_listen.so
SONAME := libmcp_listen.so.$(MAJOR)
STATIC_NEEDS := -lpthread -ldl -lm -lrt -lutil
KEEP_PRIVATE := -Wl,--exclude-libs,libmcp_listen.a
SHARED_FLAGS = -shared -Wl,--whole-archive $(ARCHIVE) -Wl,--no-whole-archive -Wl,-soname,$(SONAME) \
	-Wl,--version-script=packaging/exports.map -Wl,--gc-sections,--as-needed,--strip-debug \
	-Wl,-z,nodelete,-z,defs,-z,relro,-z,now,-z,noexecstack -static-libgcc $(LAYOUT_IF_TAKEN)
# gold and mold refuse such a script.
LAYOUT_IF_TAKEN = $(shell mkdir -p $(LINKED) && echo 'int probe;' >$(LINKED)/probe.c && \
	$(CC) -shared $(LINKED)/probe.c -T packaging/layout.ld $(LDFLAGS) -o $(LINKED)/probe 2>/dev/null && \
	echo -T packaging/layout.ld)
ORIGIN := $$ORIGIN
endif

TESTS += test-packaging
LINTS += lint-packaging
.PHONY: install stage dist sizes test-packaging lint-packaging

# ---- Installing ----

$(LIB_DIR)/libmcp_listen.a: lib ;

# Cargo's own shared library has no version in its soname. Linking another from the archive saves a second compile.
$(LINKED)/$(SONAME): $(ARCHIVE) packaging/exports.map packaging/layout.ld
	@mkdir -p $(@D)
	$(CC) $(SHARED_FLAGS) $(STATIC_NEEDS) $(LDFLAGS) -o $@

$(LINKED)/mcp-tail: $(wildcard tools/mcp-tail/*.[ch]) include/mcp_listen.h $(LINKED)/$(SONAME)
	$(CC) -std=c99 -O2 -Iinclude $(CFLAGS) $(filter-out %.h,$^) -pthread '-Wl,-rpath,$(ORIGIN)/../lib' $(LDFLAGS) -o $@

$(LINKED)/THIRD-PARTY-NOTICES: packaging/notices.py Cargo.lock
	@mkdir -p $(@D)
	python3 $< >$@.new && mv $@.new $@

INSTALLED = $(DESTDIR)$(PREFIX)
INSTALLED_CMAKE = $(INSTALLED)/lib/cmake/mcp_listen
INSTALLED_DOCS = $(INSTALLED)/share/doc/mcp_listen
# $(call fill_in,TEMPLATE,FILE[,LIBS])
fill_in = sed -e 's|@VERSION@|$(VERSION)|; s|@MAJOR@|$(MAJOR)|; s|@SONAME@|$(SONAME)|' \
	-e 's|@STATIC_NEEDS@|$(STATIC_NEEDS)|; s|@LIBS@|$(3)|' packaging/$(1) >"$(2)" && chmod 644 "$(2)"
SHARED_PC_LIBS := -L$${libdir} -lmcp_listen
STATIC_PC_LIBS := $${libdir}/libmcp_listen.a $(KEEP_PRIVATE) $(STATIC_NEEDS)

install: $(addprefix $(LINKED)/,$(SONAME) mcp-tail THIRD-PARTY-NOTICES)
	install -d "$(INSTALLED)/bin" "$(INSTALLED)/include" "$(INSTALLED)/lib/pkgconfig" "$(INSTALLED_CMAKE)" \
		"$(INSTALLED_DOCS)"
	install -C -m 755 $(LINKED)/mcp-tail "$(INSTALLED)/bin"
	install -C -m 644 include/mcp_listen.h bindings/cpp/include/mcp_listen.hpp "$(INSTALLED)/include"
	install -C -m 644 $(ARCHIVE) "$(INSTALLED)/lib"
	install -C -m 755 $(LINKED)/$(SONAME) "$(INSTALLED)/lib"
	ln -sf $(SONAME) "$(INSTALLED)/lib/$(LINK_NAME)"
	$(call fill_in,mcp_listen.pc.in,$(INSTALLED)/lib/pkgconfig/mcp_listen.pc,$(SHARED_PC_LIBS))
	$(call fill_in,mcp_listen.pc.in,$(INSTALLED)/lib/pkgconfig/mcp_listen_static.pc,$(STATIC_PC_LIBS))
	$(call fill_in,mcp_listen-config.cmake.in,$(INSTALLED_CMAKE)/mcp_listen-config.cmake)
	$(call fill_in,mcp_listen-config-version.cmake.in,$(INSTALLED_CMAKE)/mcp_listen-config-version.cmake)
	install -C -m 644 packaging/mcp_listen-import.cmake "$(INSTALLED_CMAKE)"
	install -C -m 644 LICENSE-APACHE LICENSE-MIT $(LINKED)/THIRD-PARTY-NOTICES \
		$(wildcard $(shell rustc --print sysroot)/share/doc/rust/COPYRIGHT-library.html) "$(INSTALLED_DOCS)"

stage: lib
	@$(MAKE) -s -o lib install PREFIX=$(STAGE) DESTDIR=

# ---- The archive ----

ZIG_HOME := $(CURDIR)/target/zig
ZIG := $(ZIG_HOME)/bin/python -m ziglang
ZIG_READY := $(ZIG_HOME)/.ready
DIST_NAME := mcp_listen-$(VERSION)-$(MACHINE)-$(if $(filter Darwin,$(SYSTEM)),macos,linux)
DIST_TREE := $(CURDIR)/target/portable/$(DIST_NAME)
DIST := $(CURDIR)/target/dist/$(DIST_NAME).tar.gz

$(ZIG_READY): packaging/requirements.txt
	python3 -m venv $(ZIG_HOME)
	$(ZIG_HOME)/bin/pip install --quiet --disable-pip-version-check -r $<
	touch $@

ifeq ($(SYSTEM),Darwin)
dist-library: lib
else
OLD_GLIBC_CC := $(ZIG) cc -target $(MACHINE)-linux-gnu.2.17
PORTABLE := target/portable/$(MACHINE)-unknown-linux-gnu/release
DIST_SETTINGS := ARCHIVE=$(PORTABLE)/libmcp_listen.a LINKED=target/portable/linked \
	CC="$(OLD_GLIBC_CC)" LDFLAGS="-lunwind -Wl,--strip-debug"
dist-library: $(ZIG_READY)
	PATH="$(ZIG_HOME)/bin:$$PATH" $(CARGO) zigbuild --release --locked --target-dir target/portable \
		--target $(MACHINE)-unknown-linux-gnu.2.17
endif

.PHONY: dist-library
dist: dist-library
	rm -rf $(DIST_TREE) && mkdir -p $(dir $(DIST))
	@$(MAKE) -s -o lib install PREFIX=$(DIST_TREE) DESTDIR= $(DIST_SETTINGS)
	tar -czf $(DIST) -C $(dir $(DIST_TREE)) $(DIST_NAME)

# The stripped shared library with each set of features, for docs/installing.md.
sizes:
	@for features in tls http ""; do \
		$(CARGO) build --quiet --release --locked --target-dir target/sizes --no-default-features \
			--features "$$features" --config 'profile.release.strip=true' || exit; \
		echo "$$(wc -c <target/sizes/release/$(LINK_NAME)) bytes with features [$$features]"; \
	done

# ---- Tests. Their files are not named test_*, so that test-abi does not wait for these builds. ----

.SECONDEXPANSION:
test-packaging: lib dist server-rust $$(VENV_READY)
	@DIST=$(DIST) scripts/need $@ cmake pkg-config readelf -- \
		$(VENV)/bin/pytest tests/packaging/installed.py tests/packaging/fetched.py $(PYTEST_ARGS)

lint-packaging: $$(VENV_READY)
	$(VENV)/bin/mypy packaging/notices.py
