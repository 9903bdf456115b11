# The C++ binding, and the game that uses it.
CPP_BUILD := $(CURDIR)/target/cpp
GAME_BUILD := $(CURDIR)/target/game
CPP_FLAGS := -std=c++17 $(WARNINGS) -Wpedantic -Wshadow -Iinclude -Ibindings/cpp/include
CPP_HEADERS := $(wildcard include/*.h bindings/cpp/include/*.hpp)
CPP_TEST_SOURCES := $(wildcard bindings/cpp/tests/*.cpp)
CPP_TEST_HEADERS := $(wildcard bindings/cpp/tests/*.hpp)
CPP_SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=all -g1
CPP_MODES := exceptions no-exceptions
CPP_RUNS := $(CPP_MODES:%=run-cpp-%)
GAME_SOURCES := $(wildcard examples/game/src/*.cpp)
GAME_HEADERS := $(wildcard examples/game/src/*.hpp)
GAME_OBJECTS := $(GAME_SOURCES:examples/game/src/%.cpp=$(GAME_BUILD)/%.o)

TESTS += test-cpp test-game
LINTS += lint-cpp
.PHONY: test-cpp run-cpp-tests $(CPP_RUNS) game test-game run-game-tests lint-cpp

# $(call need_package,NAME) is a program for scripts/need: one that exists only if pkg-config knows the package.
need_package = $(if $(shell pkg-config --exists $(1) 2>/dev/null && echo found),pkg-config,lib$(1)-dev)

test-cpp: lib stage
	@scripts/need $@ $(CXX) cmake node $(call need_package,gtest) -- $(MAKE) -j2 run-cpp-tests

test-game: lib
	@scripts/need $@ $(CXX) $(call need_package,gtest) $(call need_package,sdl2) -- $(MAKE) -j2 run-game-tests

lint-cpp:
	@scripts/need $@ clang-format -- clang-format --style=file:bindings/cpp/.clang-format --dry-run --Werror \
		$(shell find bindings/cpp examples/game -name '*.[ch]pp')
	@scripts/need $@ $(CXX) -- $(CXX) $(CPP_FLAGS) -std=c++20 -Wconversion -Wold-style-cast -fno-rtti -fsyntax-only \
		bindings/cpp/example/follow.cpp

# ---- The binding's tests, built once with each of -fexceptions and -fno-exceptions ----

define cpp_tests
$(CPP_BUILD)/$(1)/%.o: bindings/cpp/tests/%.cpp $(CPP_HEADERS) $(CPP_TEST_HEADERS)
	@mkdir -p $$(@D)
	$(CXX) $(CPP_FLAGS) $(CPP_SANITIZERS) -f$(1) -DSERVERS='"$$(SERVERS)"' -DMIRROR='"$(CPP_BUILD)/mirror"' -c $$< -o $$@

$(CPP_BUILD)/$(1)/tests: $(CPP_TEST_SOURCES:bindings/cpp/tests/%.cpp=$(CPP_BUILD)/$(1)/%.o)
	$(CXX) $(CPP_SANITIZERS) $$^ $$$$(pkg-config --libs gtest) $(C_LIBS) -o $$@
endef
$(foreach mode,$(CPP_MODES),$(eval $(call cpp_tests,$(mode))))

# mk/servers.mk is read later, so its variables are expanded a second time.
.SECONDEXPANSION:
$(CPP_BUILD)/mirror: $$(SERVER_BUILDS)/python/installed
	$(call launcher,env PYTHONPATH="$(CURDIR)/tests/servers/python" "$(<D)/bin/python" -B \
		"$(CURDIR)/bindings/cpp/tests/mirror.py")

$(CPP_RUNS): run-cpp-%: $(CPP_BUILD)/%/tests $(CPP_BUILD)/mirror $$(SERVERS)/rust $$(SERVERS)/typescript-1.32 \
		$$(SERVERS)/typescript-tasks
	timeout 900 $< --gtest_brief=1

run-cpp-tests: $(CPP_RUNS)
	bindings/cpp/tests/outside_checkout.sh $(STAGE) $(SERVERS)/rust

# ---- The game ----

game: lib $(GAME_BUILD)/hot-hop $(GAME_BUILD)/folder-server

$(GAME_BUILD)/%.o: examples/game/src/%.cpp $(CPP_HEADERS) $(GAME_HEADERS)
	@mkdir -p $(@D)
	$(CXX) $(CPP_FLAGS) -O1 $$(pkg-config --cflags sdl2) -c $< -o $@

$(GAME_BUILD)/hot-hop: $(GAME_OBJECTS)
	$(CXX) $^ $$(pkg-config --libs sdl2) $(C_LIBS) -o $@

$(GAME_BUILD)/folder-server: examples/game/server/requirements.txt
	python3 -m venv --clear $(@D)/venv
	$(@D)/venv/bin/pip install --quiet --disable-pip-version-check --requirement $<
	$(call launcher,"$(@D)/venv/bin/python" "$(CURDIR)/examples/game/server/folder_server.py")

$(GAME_BUILD)/tests: examples/game/tests/game_test.cpp $(filter-out %/main.o,$(GAME_OBJECTS)) $(CPP_TEST_HEADERS)
	$(CXX) $(CPP_FLAGS) -Iexamples/game/src -Ibindings/cpp/tests -DASSETS='"$(CURDIR)/examples/game/assets"' \
		-DFOLDER_SERVER='"$(@D)/folder-server"' -DGAME='"$(@D)/hot-hop"' $(filter-out %.hpp,$^) \
		$$(pkg-config --cflags --libs sdl2 gtest_main) $(C_LIBS) -o $@

run-game-tests: $(GAME_BUILD)/tests $(GAME_BUILD)/hot-hop $(GAME_BUILD)/folder-server
	timeout 600 $< --gtest_brief=1
