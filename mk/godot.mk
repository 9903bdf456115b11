# The Godot addon: scripts over a small extension in C, into which the library is linked.
#
# The extension goes to Godot's C interface directly. godot-cpp is in no registry, and the `godot` crate generates and
# compiles bindings to the engine's classes for each platform, while this needs none of them and compiles in seconds.
GODOT_BINDING := bindings/godot
GODOT_BUILD := $(CURDIR)/target/godot
GODOT_ADDON := $(DIST)/mcp_listen-godot-$(VERSION).zip
GODOT := $(firstword $(wildcard $(MCP_LISTEN_TOOLS)/godot/godot) godot)
GODOT_SOURCES := $(wildcard $(GODOT_BINDING)/native/*.[ch])
GODOT_INTERFACE := $(GODOT_BUILD)/include/gdextension_interface.h

GODOT_LINK.linux := -shared -fPIC -lunwind -s -Wl,--gc-sections -Wl,--version-script=$(GODOT_BINDING)/native/exports.map
GODOT_LINK.macos := -dynamiclib -Wl,-dead_strip,-S,-exported_symbol,_mcp_godot_init
GODOT_LINK.windows := -shared -static-libgcc -s -Wl,--gc-sections
godot_extension = $(GODOT_BUILD)/mcp_listen.$(1)$(suffix $(call for_system,SHARED_NAME,$(1)))
GODOT_EXTENSIONS := $(foreach platform,$(PLATFORMS),$(call godot_extension,$(platform)))

PACKAGES += $(GODOT_ADDON)
TESTS += test-godot
LINTS += lint-godot
.PHONY: godot-demo test-godot lint-godot

# The header of the oldest Godot that the addon's manifest allows. Asking cargo where a crate is also downloads it.
$(GODOT_INTERFACE): $(GODOT_BINDING)/interface/Cargo.lock
	@mkdir -p $(@D)
	cp "$$($(CARGO) metadata --locked --format-version 1 --manifest-path $(<D)/Cargo.toml | \
		sed 's|.*"manifest_path":"\([^"]*/gdextension-api-[^"]*\)/Cargo.toml".*|\1|')/versions/4.3/res/$(@F)" $@

.SECONDEXPANSION:
$(GODOT_BUILD)/declarations.c: $(GODOT_BINDING)/generate.py bindings/header.py include/mcp_listen.h $$(VENV_READY)
	@mkdir -p $(@D)
	$(VENV)/bin/python -B -m bindings.godot.generate >$@.new && mv $@.new $@

define godot_extension_rule
$(call godot_extension,$(1)): $(GODOT_SOURCES) $(GODOT_BUILD)/declarations.c $(GODOT_INTERFACE) \
		$(call static_library,$(1))
	$(call c_compiler,$(1)) -std=c11 -O2 $(WARNINGS) -Wno-cast-function-type -Iinclude -I$(GODOT_BINDING)/native \
		-isystem $(dir $(GODOT_INTERFACE)) $$(filter %.c %.a,$$^) $(call static_needs,$(1)) \
		$(call for_system,GODOT_LINK,$(1)) -o $$@
endef
$(foreach platform,$(PLATFORMS),$(eval $(call godot_extension_rule,$(platform))))

$(GODOT_ADDON): $(wildcard $(GODOT_BINDING)/addons/mcp_listen/*) $(GODOT_BINDING)/README.md $(LICENCES) \
		$(GODOT_EXTENSIONS)
	rm -rf $@ $(GODOT_BUILD)/addons && mkdir -p $(@D) $(GODOT_BUILD)/addons/mcp_listen/bin
	cp $(filter-out $(GODOT_EXTENSIONS),$^) $(GODOT_BUILD)/addons/mcp_listen
	cp $(GODOT_EXTENSIONS) $(GODOT_BUILD)/addons/mcp_listen/bin
	cd $(GODOT_BUILD) && python3 -m zipfile -c $@ addons

godot-demo: $(GODOT_ADDON) $(GAME_BUILD)/folder-server
	python3 -m zipfile -e $< examples/godot

# The game's suite needs the same server, and runs a make of its own.
fixtures: $(GAME_BUILD)/folder-server

test-godot: $(GODOT_ADDON) $(GAME_BUILD)/folder-server $(MIRROR_SERVER) server-rust $$(VENV_READY)
	@ADDON=$< GODOT=$(GODOT) PLATFORMS="$(PLATFORMS)" MIRROR_SERVER=$(MIRROR_SERVER) \
		FOLDER_SERVER=$(GAME_BUILD)/folder-server scripts/need $@ $(GODOT) -- \
		$(PYTEST_APART) $(GODOT_BINDING)/tests/packaged.py $(PYTEST_ARGS)

lint-godot:
	@scripts/need $@ clang-format -- clang-format --style=file:bindings/cpp/.clang-format --dry-run --Werror \
		$(GODOT_SOURCES)
