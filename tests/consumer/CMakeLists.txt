# A project that has whereon's source in its own build. tests/test_consumers.py builds it.
cmake_minimum_required(VERSION 3.24)
project(consumer LANGUAGES CXX)

cmake_path(SET source NORMALIZE "${PROJECT_SOURCE_DIR}/../..")
# Both ways use one build folder, so that whereon is compiled once.
if(WAY STREQUAL "FetchContent")
  include(FetchContent)
  FetchContent_Declare(whereon SOURCE_DIR "${source}" BINARY_DIR "${PROJECT_BINARY_DIR}/whereon")
  FetchContent_MakeAvailable(whereon)
else()
  add_subdirectory("${source}" whereon)
endif()

add_executable(${WAY} "${source}/examples/embed/embed.cpp")
target_link_libraries(${WAY} PRIVATE whereon::whereon)
