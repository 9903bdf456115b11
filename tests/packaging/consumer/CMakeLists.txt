# A user's project. The tests copy it out of the checkout, together with the sprint example.
cmake_minimum_required(VERSION 3.18)
project(sprint C)

if(REPOSITORY)
  include(FetchContent)
  FetchContent_Declare(mcp_listen GIT_REPOSITORY "${REPOSITORY}" GIT_TAG main)
  FetchContent_MakeAvailable(mcp_listen)
else()
  find_package(mcp_listen ${WANTED_VERSION} REQUIRED)
endif()

add_executable(sprint sprint.c)
target_link_libraries(sprint PRIVATE mcp_listen::mcp_listen)

add_executable(sprint-static sprint.c)
target_link_libraries(sprint-static PRIVATE mcp_listen::mcp_listen_static)

add_library(plugin MODULE sprint.c)
target_link_libraries(plugin PRIVATE mcp_listen::mcp_listen_static)
