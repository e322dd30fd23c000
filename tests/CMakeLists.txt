separate_arguments(test_flags NATIVE_COMMAND "${WHEREON_TEST_FLAGS}")

if(WHEREON_GTEST_SOURCE)
  add_library(gtest_main STATIC "${WHEREON_GTEST_SOURCE}/src/gtest-all.cc" "${WHEREON_GTEST_SOURCE}/src/gtest_main.cc")
  target_include_directories(gtest_main SYSTEM PUBLIC "${WHEREON_GTEST_SOURCE}/include" PRIVATE "${WHEREON_GTEST_SOURCE}")
  target_compile_options(gtest_main PRIVATE -w ${test_flags})
  add_library(GTest::gtest_main ALIAS gtest_main)
endif()

add_library(test_support INTERFACE)
target_include_directories(test_support INTERFACE "${PROJECT_SOURCE_DIR}/src"
                           "${PROJECT_BINARY_DIR}/parts/providers")
target_compile_definitions(test_support INTERFACE "DATA_DIR=\"${PROJECT_SOURCE_DIR}/build\""
                           "TESTS_DIR=\"${CMAKE_CURRENT_SOURCE_DIR}\"" "FAKES_DIR=\"${PROJECT_BINARY_DIR}/fakes\"")

file(GLOB unit_tests CONFIGURE_DEPENDS unit/*.cpp unit/${WHEREON_OS}/*.cpp)
if(NOT WIN32)
  list(APPEND unit_tests unit/posix/fork_test.cpp)
endif()
add_executable(whereon_tests ${unit_tests} fuzz/samples.cpp fuzz/targets.cpp)
whereon_compile_as_one(whereon_tests)
target_link_libraries(whereon_tests PRIVATE whereon_tensor_files whereon_tools test_support whereon_dlpack
                      whereon_onnxruntime-headers GTest::gtest_main)

add_custom_target(fakes)
if(NOT WIN32)
  set(prefix lib)
endif()
function(add_fake name)
  add_library(${name} MODULE ${ARGN})
  target_link_libraries(${name} PRIVATE whereon_onnxruntime-headers ${CMAKE_DL_LIBS})
  set_target_properties(${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY "$<1:${PROJECT_BINARY_DIR}/fakes>"
                        PREFIX "${prefix}" SUFFIX "${CMAKE_SHARED_LIBRARY_SUFFIX}")
  add_dependencies(fakes ${name})
endfunction()

add_fake(recording_runtime fakes/recording_runtime.cpp "$<$<PLATFORM_ID:Windows>:fakes/runtime.def>")
target_compile_definitions(recording_runtime PRIVATE
                           "PROVIDER_OPTIONS=\"${CMAKE_CURRENT_SOURCE_DIR}/fakes/provider_options.txt\"")
add_fake(test_plugin fakes/test_plugin.cpp)
if(WHEREON_OS STREQUAL "linux")
  add_fake(cuda_driver fakes/cuda_driver.cpp)
endif()
add_dependencies(whereon_tests fakes)
set_property(TARGET whereon_tests recording_runtime test_plugin APPEND PROPERTY COMPILE_OPTIONS ${test_flags})

if(NOT CMAKE_CROSSCOMPILING) # tests/platforms runs those under an emulator
  include(GoogleTest)
  gtest_discover_tests(whereon_tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES
    TEST_FILTER "-OnAccelerator.*:Soak.*"
    PROPERTIES FIXTURES_REQUIRED test_data ENVIRONMENT "XDG_CACHE_HOME=${PROJECT_BINARY_DIR}/cache"
               ENVIRONMENT_MODIFICATION "XDG_DATA_HOME=set:${PROJECT_BINARY_DIR}/data")
endif()

add_executable(leaves_sessions fakes/leaves_sessions.cpp)
target_link_libraries(leaves_sessions PRIVATE whereon::whereon Threads::Threads)

if(WIN32)
  add_executable(in_a_job fakes/in_a_job.cpp)
endif()
if(NOT WHEREON_OS STREQUAL "linux" OR CMAKE_CROSSCOMPILING)
  target_compile_definitions(whereon_tests PRIVATE "REAL_RUNTIME_DIR=\"${WHEREON_BUNDLE_DIR}\"")
  return()
endif()
target_compile_definitions(whereon_tests PRIVATE WITH_TRACT
                           "REAL_RUNTIME_DIR=\"${WHEREON_DEPS_DIR}/onnxruntime/onnxruntime/capi\"")

# The tests' models and runtimes, which go to DATA_DIR.
add_test(NAME test_data COMMAND make -C "${PROJECT_SOURCE_DIR}" test-data)
set_tests_properties(test_data PROPERTIES FIXTURES_SETUP test_data ENVIRONMENT MAKEFLAGS=)

add_fake(broken_runtime fakes/broken_runtime.cpp)
add_fake(custom_ops fakes/custom_ops.cpp)

# The command, reading /proc, /sys and /dev under a folder that a test has built.
add_executable(whereon_on_fake_machine fakes/machine_root.cpp)
target_link_libraries(whereon_on_fake_machine PRIVATE whereon_cli whereon_tensor_files)

add_executable(whereon_fuzzer EXCLUDE_FROM_ALL fuzz/main.cpp fuzz/samples.cpp fuzz/targets.cpp)
whereon_compile_as_one(whereon_fuzzer)
target_link_libraries(whereon_fuzzer PRIVATE whereon_tensor_files whereon_tools test_support)
target_link_options(whereon_fuzzer PRIVATE -fsanitize=fuzzer)

# A part's include path must not show it the parts above it.
add_library(wrong_way_include OBJECT EXCLUDE_FROM_ALL "${CMAKE_CURRENT_BINARY_DIR}/wrong_way.cpp")
file(CONFIGURE OUTPUT wrong_way.cpp CONTENT "#include \"os/system.hpp\"\n")
target_link_libraries(wrong_way_include PRIVATE whereon_plan)
