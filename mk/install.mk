# `make install PREFIX=...`, and `make stage`, the installation that the bindings are built against.
# It copies the libraries that cargo linked. cargo-c is not used: it would link a second shared library in its own way,
# every user would have to build it first, and it would replace only the lines that write one .pc file.
PREFIX ?= /usr/local
STAGE := $(CURDIR)/target/stage

# With INSTALL_FOR=PLATFORM, the library of the packages is installed, and not that of `cargo build --release`.
ifdef INSTALL_FOR
INSTALL_LIBRARIES := $(call library_folder,$(INSTALL_FOR))
INSTALL_CC := $(call c_compiler,$(INSTALL_FOR)) -s
else
INSTALL_LIBRARIES := $(LIB_DIR)
INSTALL_CC = $(CC) $(CFLAGS) $(LDFLAGS)
$(LIB_DIR)/libmcp_listen.a: lib ;
endif
INSTALL_SYSTEM := $(call system_of,$(or $(INSTALL_FOR),$(HOST)))
SHARED_NAME := $(SHARED_NAME.$(INSTALL_SYSTEM))
SONAME := $(SONAME.$(INSTALL_SYSTEM))
STATIC_NEEDS := $(STATIC_NEEDS.$(INSTALL_SYSTEM))

SHARED_PC_LIBS := -L$${libdir} -lmcp_listen
SHARED_FOLDER := lib
INSTALLED_TAIL := $(INSTALL_LIBRARIES)/installed/mcp-tail
ifeq ($(INSTALL_SYSTEM),linux)
KEEP_PRIVATE := -Wl,--exclude-libs,libmcp_listen.a
TAIL_LIBS := -pthread '-Wl,-rpath,$$ORIGIN/../lib'
else ifeq ($(INSTALL_SYSTEM),macos)
# The install name starts with @rpath, so a program without this would not start.
SHARED_PC_LIBS += -Wl,-rpath,$${libdir}
TAIL_LIBS := -Wl,-rpath,@loader_path/../lib
else
SHARED_FOLDER := bin
INSTALLED_TAIL := $(INSTALLED_TAIL).exe
endif
STATIC_PC_LIBS := $${libdir}/libmcp_listen.a $${keep_private} $(STATIC_NEEDS)

.PHONY: install stage sizes

$(INSTALLED_TAIL): $(wildcard tools/mcp-tail/*.[ch]) include/mcp_listen.h $(INSTALL_LIBRARIES)/libmcp_listen.a
	@mkdir -p $(@D)
	$(INSTALL_CC) -std=c99 -O2 -Iinclude $(filter %.c,$^) $(INSTALL_LIBRARIES)/$(SHARED_NAME) $(TAIL_LIBS) -o $@

INSTALLED = $(DESTDIR)$(PREFIX)
INSTALLED_CMAKE = $(INSTALLED)/lib/cmake/mcp_listen
INSTALLED_DOCS = $(INSTALLED)/share/doc/mcp_listen
# $(call fill_in,TEMPLATE,FILE[,LIBS])
fill_in = sed -e 's|@VERSION@|$(VERSION)|; s|@MAJOR@|$(MAJOR)|; s|@SHARED@|$(SHARED_FOLDER)/$(SONAME)|' \
	-e 's|@STATIC_NEEDS@|$(STATIC_NEEDS)|; s|@KEEP_PRIVATE@|$(KEEP_PRIVATE)|; s|@LIBS@|$(3)|' \
	packaging/$(1) >"$(2)" && chmod 644 "$(2)"

install: $(INSTALLED_TAIL) $(LICENCES)
	install -d "$(INSTALLED)/bin" "$(INSTALLED)/include" "$(INSTALLED)/lib/pkgconfig" "$(INSTALLED_CMAKE)" \
		"$(INSTALLED_DOCS)"
	install -C -m 755 $(INSTALLED_TAIL) "$(INSTALLED)/bin"
	install -C -m 644 include/mcp_listen.h $(wildcard bindings/cpp/include/*.hpp) "$(INSTALLED)/include"
	install -C -m 644 $(INSTALL_LIBRARIES)/libmcp_listen.a "$(INSTALLED)/lib"
	install -C -m 755 $(INSTALL_LIBRARIES)/$(SHARED_NAME) "$(INSTALLED)/$(SHARED_FOLDER)/$(SONAME)"
ifeq ($(INSTALL_SYSTEM),windows)
	install -C -m 644 $(INSTALL_LIBRARIES)/libmcp_listen.dll.a "$(INSTALLED)/lib"
else
	ln -sf $(SONAME) "$(INSTALLED)/lib/$(SHARED_NAME)"
endif
	$(call fill_in,mcp_listen.pc.in,$(INSTALLED)/lib/pkgconfig/mcp_listen.pc,$(SHARED_PC_LIBS))
	$(call fill_in,mcp_listen.pc.in,$(INSTALLED)/lib/pkgconfig/mcp_listen_static.pc,$(STATIC_PC_LIBS))
	$(call fill_in,mcp_listen-config.cmake.in,$(INSTALLED_CMAKE)/mcp_listen-config.cmake)
	$(call fill_in,mcp_listen-config-version.cmake.in,$(INSTALLED_CMAKE)/mcp_listen-config-version.cmake)
	install -C -m 644 packaging/mcp_listen-import.cmake "$(INSTALLED_CMAKE)"
	install -C -m 644 $(LICENCES) "$(INSTALLED_DOCS)"

stage: lib
	@$(MAKE) -s -o lib install PREFIX=$(STAGE) DESTDIR=

# The stripped shared library with each set of features, for docs/installing.md.
sizes:
	@for features in tls http ""; do \
		$(CARGO) build --quiet --release --locked --target-dir target/sizes --no-default-features \
			--features "$$features" --config 'profile.release.strip=true' || exit; \
		echo "$$(wc -c <target/sizes/release/$(SHARED_NAME)) bytes with features [$$features]"; \
	done
