cmake_minimum_required(VERSION 3.16)
project(follow CXX)

find_package(mcp_listen REQUIRED)
add_executable(follow follow.cpp)
target_compile_features(follow PRIVATE cxx_std_17)
target_link_libraries(follow PRIVATE mcp_listen::mcp_listen)
