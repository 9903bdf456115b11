# The Go binding, built against the staged installation, and its package, which has the static libraries inside.
GO_BINDING := bindings/go
GO_ENV = PKG_CONFIG_PATH=$(STAGE)/lib/pkgconfig LD_LIBRARY_PATH=$(STAGE)/lib
# $(call with_go,COMMAND)
with_go = $(GO_ENV) scripts/need $@ go pkg-config -- $(1)

GO_PACKAGE := $(DIST)/mcp_listen-$(VERSION)-go.tar.gz
GO_TREE := $(CURDIR)/target/go-package/mcplisten
GO_SOURCES := $(filter-out %_test.go %/link.go,$(wildcard $(GO_BINDING)/*.go)) \
	$(addprefix $(GO_BINDING)/,go.mod callbacks.h README.md)

PACKAGES += $(GO_PACKAGE)
TESTS += test-go test-go-package
LINTS += lint-go
.PHONY: test-go test-go-package lint-go

go_machine = $(subst x86_64,amd64,$(subst aarch64,arm64,$(machine_of)))
go_platform = $(subst macos,darwin,$(system_of)),$(go_machine)
# $(call cgo_lines,PLATFORM) links that platform's library.
cgo_lines = '\#cgo $(go_platform) CFLAGS: -DMCPLISTEN_HAS_LIBRARY' \
	'\#cgo $(go_platform) LDFLAGS: $${SRCDIR}/libmcp_listen-$(1).a $(static_needs)'

$(GO_PACKAGE): $(GO_SOURCES) include/mcp_listen.h packaging/link.go.in $(LICENCES) \
		$(foreach platform,$(PLATFORMS),$(call static_library,$(platform)))
	rm -rf $(GO_TREE) && mkdir -p $(GO_TREE) $(@D)
	cp $(GO_SOURCES) include/mcp_listen.h $(LICENCES) $(GO_TREE)
	$(foreach each,$(PLATFORMS),cp $(call static_library,$(each)) $(GO_TREE)/libmcp_listen-$(each).a &&) true
	printf '%s\n' $(foreach each,$(PLATFORMS),$(call cgo_lines,$(each))) | \
		sed -e '/@PLATFORMS@/{r /dev/stdin' -e 'd;}' packaging/link.go.in >$(GO_TREE)/link.go
	tar -czf $@ -C $(dir $(GO_TREE)) $(notdir $(GO_TREE))

lint-go: stage
	$(call with_go,go vet -C $(GO_BINDING) ./...)
	$(call with_go,sh -c '! gofmt -l $(GO_BINDING) | grep .')

# mk/servers.mk is read later, so its variables are expanded a second time.
.SECONDEXPANSION:
test-go: stage servers $(CPP_BUILD)/mirror $$(SERVERS)/typescript-tasks
	$(call with_go,env GOEXPERIMENT=cgocheck2 go test -C $(GO_BINDING) -race -count=1 $(GO_TEST_ARGS) .)
	$(call with_go,$(GO_BINDING)/check-readme.sh $(SERVERS)/rust shared)
	$(call with_go,$(GO_BINDING)/check-readme.sh $(SERVERS)/rust static)

test-go-package: $(GO_PACKAGE) $$(SERVERS)/rust
	scripts/need $@ go -- $(GO_BINDING)/check-readme.sh $(SERVERS)/rust $<
