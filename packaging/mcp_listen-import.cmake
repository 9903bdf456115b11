# Defines the two targets, for find_package and for FetchContent alike. IMPLIB is the DLL's import library.
function(_mcp_listen_import)
  cmake_parse_arguments(PARSE_ARGV 0 arg "GLOBAL" "SHARED;IMPLIB;STATIC" "INCLUDE")
  set(scope "")
  if(arg_GLOBAL)
    set(scope GLOBAL)
  endif()

  get_filename_component(soname "${arg_SHARED}" NAME)
  if(WIN32)
    set(static_needs advapi32 bcrypt crypt32 dbghelp ntdll userenv ws2_32)
    if(MINGW)
      list(APPEND static_needs -l:libpthread.a)
    endif()
  elseif(APPLE)
    set(soname "@rpath/${soname}")
    set(static_needs "-framework CoreFoundation" "-framework Security" "-framework SystemConfiguration" iconv)
  else()
    # A plugin must neither export its copy of the library nor bind to another plugin's.
    set(static_needs -Wl,--exclude-libs,libmcp_listen.a pthread dl m rt util)
  endif()

  add_library(mcp_listen::mcp_listen SHARED IMPORTED ${scope})
  set_target_properties(mcp_listen::mcp_listen PROPERTIES
    IMPORTED_LOCATION "${arg_SHARED}"
    IMPORTED_IMPLIB "${arg_IMPLIB}"
    IMPORTED_SONAME "${soname}"
    INTERFACE_INCLUDE_DIRECTORIES "${arg_INCLUDE}")

  add_library(mcp_listen::mcp_listen_static STATIC IMPORTED ${scope})
  set_target_properties(mcp_listen::mcp_listen_static PROPERTIES
    IMPORTED_LOCATION "${arg_STATIC}"
    INTERFACE_INCLUDE_DIRECTORIES "${arg_INCLUDE}"
    INTERFACE_LINK_LIBRARIES "${static_needs}")
endfunction()
