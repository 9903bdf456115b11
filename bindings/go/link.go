package mcplisten

// How the installed library is found. The package from `make packages` has packaging/link.go.in in this place.
// cgo refuses the linker flag in keep_private, which only a plugin needs.

// #cgo !mcplisten_static pkg-config: mcp_listen
// #cgo mcplisten_static pkg-config: --define-variable=keep_private= mcp_listen_static
// #cgo mcplisten_static,linux LDFLAGS: -static-libgcc
import "C"
