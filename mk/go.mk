# The Go binding, built against the staged installation.
GO_BINDING := bindings/go
GO_ENV = PKG_CONFIG_PATH=$(STAGE)/lib/pkgconfig LD_LIBRARY_PATH=$(STAGE)/lib
# $(call with_go,COMMAND)
with_go = $(GO_ENV) scripts/need $@ go pkg-config -- $(1)

.PHONY: test-go lint-go
test-go: stage servers
	$(call with_go,env GOEXPERIMENT=cgocheck2 go test -C $(GO_BINDING) -race -count=1 $(GO_TEST_ARGS) .)
	$(call with_go,$(GO_BINDING)/check-readme.sh $(SERVERS)/rust)

lint-go: stage
	$(call with_go,go vet -C $(GO_BINDING) ./...)
	$(call with_go,sh -c '! gofmt -l $(GO_BINDING) | grep .')

TESTS += test-go
LINTS += lint-go
