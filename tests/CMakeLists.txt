whereon_find_package(GTest 1.12)
whereon_find_header(dlpack dlpack/dlpack.h "DLManagedTensorVersioned")

add_library(test_support INTERFACE)
target_include_directories(test_support INTERFACE "${PROJECT_SOURCE_DIR}/src"
                           "${PROJECT_BINARY_DIR}/parts/providers")
target_compile_definitions(test_support INTERFACE "DATA_DIR=\"${PROJECT_SOURCE_DIR}/build\""
                           "TESTS_DIR=\"${CMAKE_CURRENT_SOURCE_DIR}\"" "FAKES_DIR=\"${PROJECT_BINARY_DIR}/fakes\"")

file(GLOB unit_tests CONFIGURE_DEPENDS unit/*.cpp)
add_executable(whereon_tests ${unit_tests} fuzz/samples.cpp fuzz/targets.cpp)
whereon_compile_as_one(whereon_tests)
target_link_libraries(whereon_tests PRIVATE whereon_tensor_files test_support whereon_dlpack whereon_onnxruntime-headers
                      GTest::gtest_main)

add_executable(whereon_fuzzer EXCLUDE_FROM_ALL fuzz/main.cpp fuzz/samples.cpp fuzz/targets.cpp)
whereon_compile_as_one(whereon_fuzzer)
target_link_libraries(whereon_fuzzer PRIVATE whereon_tensor_files test_support)
target_link_options(whereon_fuzzer PRIVATE -fsanitize=fuzzer)

add_executable(leaves_sessions fakes/leaves_sessions.cpp)
target_link_libraries(leaves_sessions PRIVATE whereon::whereon Threads::Threads)

add_custom_target(fakes)
function(add_fake name)
  add_library(${name} MODULE ${ARGN})
  target_link_libraries(${name} PRIVATE whereon_onnxruntime-headers ${CMAKE_DL_LIBS})
  set_target_properties(${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/fakes")
  add_dependencies(fakes ${name})
endfunction()

add_fake(recording_runtime fakes/recording_runtime.cpp)
add_fake(broken_runtime fakes/broken_runtime.cpp)
add_fake(cuda_driver fakes/cuda_driver.cpp)
add_fake(test_plugin fakes/test_plugin.cpp)

# The command, reading /proc, /sys and /dev under a folder that a test has built.
add_executable(whereon_on_fake_machine fakes/machine_root.cpp)
target_link_libraries(whereon_on_fake_machine PRIVATE whereon_cli whereon_tensor_files)

add_dependencies(whereon_tests fakes)
# Test code need not be fast, and compiles in half the time.
set_property(TARGET whereon_tests recording_runtime test_plugin APPEND PROPERTY COMPILE_OPTIONS -O0)

# A part's include path must not show it the parts above it.
add_library(wrong_way_include OBJECT EXCLUDE_FROM_ALL "${CMAKE_CURRENT_BINARY_DIR}/wrong_way.cpp")
file(CONFIGURE OUTPUT wrong_way.cpp CONTENT "#include \"os/system.hpp\"\n")
target_link_libraries(wrong_way_include PRIVATE whereon_plan)
