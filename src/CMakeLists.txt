# The parts, each after those that it may use.

whereon_part(core
  PUBLIC device.hpp dtype.hpp error.hpp export.hpp log.hpp tensor.hpp tuning.hpp
  LINKS whereon_fmt whereon_utfcpp nlohmann_json::nlohmann_json Threads::Threads)
target_link_libraries(whereon_core PRIVATE whereon_xxhash)
# The first instantiates all of fmt, and tests link another in place of the second.
set_source_files_properties(core/format.cpp os/machine_root.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

set(not_linux "^(macos|windows)")
set(not_macos "^(linux|windows)")
set(not_windows "^(linux|macos|posix)")
whereon_part(os EXCEPT "${not_${WHEREON_OS}}"
  USES core
  LINKS ${CMAKE_DL_LIBS})
target_compile_definitions(whereon_os PRIVATE "WHEREON_ARCH=\"${WHEREON_ARCH}\"")

# The public types of some parts, for those that may not call them.
whereon_part(data PUBLIC host.hpp model.hpp plan.hpp report.hpp settings.hpp timeline.hpp tuned.hpp)

# Each is a file in src/providers. The order is that of every list of providers, with the CPU last.
set(providers cuda tensorrt directml coreml rocm migraphx openvino qnn webgpu xnnpack nvtensorrtrtx metal)
set(is_built "true")
foreach(name IN LISTS providers)
  string(TOUPPER "WHEREON_WITH_${name}" option)
  option(${option} "Build with support for ${name}" ON)
  if(NOT ${option})
    string(APPEND is_built " && name != \"${name}\"")
  endif()
endforeach()
string(REPLACE ";" "(), " provider_calls "${providers};cpu()")
configure_file(providers/catalogue.hpp.in "${PROJECT_BINARY_DIR}/parts/providers/providers/catalogue.hpp")
whereon_part(providers USES core data)

whereon_part(registry USES providers)

whereon_part(settings USES registry)
target_link_libraries(whereon_settings PRIVATE whereon_tomlplusplus)

whereon_part(host EXCEPT "${not_${WHEREON_OS}}" USES os providers
  LINKS $<$<PLATFORM_ID:Windows>:setupapi>)

whereon_part(model USES os providers)

whereon_part(tensor_files USES os data LINKS ZLIB::ZLIB)
target_link_libraries(whereon_tensor_files INTERFACE whereon_static)

whereon_part(plan USES settings)

whereon_part(report USES providers)
target_compile_definitions(whereon_report PRIVATE "WHEREON_VERSION=\"${PROJECT_VERSION}\"")

whereon_part(status PUBLIC stats.hpp USES os report)

whereon_part(backends USES host registry model report)
target_link_libraries(whereon_backends PRIVATE whereon_onnxruntime-headers whereon_vulkan-headers)
target_compile_definitions(whereon_backends PRIVATE "WHEREON_BUNDLED_FOLDERS=\"${WHEREON_BUNDLED_FOLDERS}\"")
if(WHEREON_ORT STREQUAL "system")
  target_compile_definitions(whereon_backends PRIVATE WHEREON_LINKED_RUNTIME)
  target_link_libraries(whereon_backends PUBLIC "${WHEREON_ORT_LINK}")
endif()

whereon_part(cache PUBLIC cache.hpp USES model)

whereon_part(recording USES model)

whereon_part(tuned USES cache report)

whereon_part(variants USES backends settings tuned)

whereon_part(accuracy PUBLIC bench.hpp verify.hpp workload.hpp USES os data)

whereon_part(batching USES backends)

whereon_part(session PUBLIC cancellation.hpp ort_api.hpp session.hpp
  USES accuracy batching host plan recording status variants)

whereon_part(table USES session LINKS whereon_onnxruntime-headers)

# All of the public interface and none of what is behind it, for its clients.
whereon_part(api)
target_include_directories(whereon_api INTERFACE "${PROJECT_SOURCE_DIR}/include")

whereon_part(tools USES accuracy api batching recording registry settings status tuned)
set(python_source "${CMAKE_CURRENT_SOURCE_DIR}/tools/derive/recipes")
file(GLOB_RECURSE recipes CONFIGURE_DEPENDS RELATIVE "${python_source}" "${python_source}/*.py")
foreach(recipe IN LISTS recipes)
  configure_file("${python_source}/${recipe}" "${WHEREON_BUNDLE_DIR}/recipes/${recipe}" COPYONLY)
endforeach()
file(RELATIVE_PATH lib_to_bin "${CMAKE_INSTALL_FULL_LIBDIR}" "${CMAKE_INSTALL_FULL_BINDIR}")
target_compile_definitions(whereon_tools PRIVATE "WHEREON_LIB_TO_BIN=\"${lib_to_bin}\""
                           "WHEREON_BUNDLED_FOLDERS=\"${WHEREON_BUNDLED_FOLDERS}\"")

whereon_part(capi USES table tools)

whereon_part(cli USES tensor_files tools)
target_link_libraries(whereon_cli PRIVATE CLI11::CLI11)
foreach(shell bash zsh fish)
  file(READ cli/completions/whereon.${shell} ${shell}_script)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS cli/completions/whereon.${shell})
endforeach()
configure_file(cli/completions/scripts.hpp.in "${PROJECT_BINARY_DIR}/parts/cli/cli/scripts.hpp" @ONLY)

set(WHEREON_LIBRARY_PARTS core os providers registry settings host model plan report status backends cache recording
                          tuned variants accuracy batching session table tools capi)
include("${PROJECT_SOURCE_DIR}/cmake/Targets.cmake")
