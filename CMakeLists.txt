# For FetchContent and add_subdirectory: builds the library with cargo, and defines the installed package's targets.
# Corrosion is not used: users would have to fetch it, and its targets would differ from those of find_package.
cmake_minimum_required(VERSION 3.18)
project(mcp_listen LANGUAGES C)

option(MCP_LISTEN_HTTP "Reach servers over HTTP, as well as over stdio" ON)
option(MCP_LISTEN_TLS "Reach servers over HTTPS and HTTP/2; needs MCP_LISTEN_HTTP" ON)
set(MCP_LISTEN_RUST_TARGET "" CACHE STRING "The Rust target to build for; empty for cargo's own")
find_program(MCP_LISTEN_CARGO cargo PATHS "$ENV{HOME}/.cargo/bin" REQUIRED)

set(cargo_dir "${CMAKE_CURRENT_BINARY_DIR}/cargo")
set(cargo_flags --release --locked --target-dir "${cargo_dir}" --no-default-features)
if(MCP_LISTEN_HTTP AND MCP_LISTEN_TLS)
  list(APPEND cargo_flags --features tls)
elseif(MCP_LISTEN_HTTP)
  list(APPEND cargo_flags --features http)
endif()

set(built "${cargo_dir}/release")
if(MCP_LISTEN_RUST_TARGET)
  list(APPEND cargo_flags --target "${MCP_LISTEN_RUST_TARGET}")
  set(built "${cargo_dir}/${MCP_LISTEN_RUST_TARGET}/release")
endif()

set(static "${built}/${CMAKE_STATIC_LIBRARY_PREFIX}mcp_listen${CMAKE_STATIC_LIBRARY_SUFFIX}")
set(implib "")
if(WIN32)
  set(shared "${built}/mcp_listen.dll")
  set(implib "${built}/${CMAKE_STATIC_LIBRARY_PREFIX}mcp_listen.dll${CMAKE_STATIC_LIBRARY_SUFFIX}")
elseif(APPLE)
  set(shared "${built}/libmcp_listen.0.dylib")
else()
  set(shared "${built}/libmcp_listen.so.0")
endif()

# It runs on every build: cargo knows best what is out of date.
add_custom_target(mcp_listen_cargo ALL
  COMMAND "${MCP_LISTEN_CARGO}" build ${cargo_flags}
  WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
  BYPRODUCTS "${shared}" "${static}" ${implib}
  USES_TERMINAL VERBATIM)

include(packaging/mcp_listen-import.cmake)
_mcp_listen_import(GLOBAL
  INCLUDE "${CMAKE_CURRENT_SOURCE_DIR}/include" "${CMAKE_CURRENT_SOURCE_DIR}/bindings/cpp/include"
  SHARED "${shared}" IMPLIB "${implib}" STATIC "${static}")
add_dependencies(mcp_listen::mcp_listen mcp_listen_cargo)
add_dependencies(mcp_listen::mcp_listen_static mcp_listen_cargo)
