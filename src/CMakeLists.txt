# The parts, each after those that it may use.

# Some generators build no target that has only the objects of others.
set(no_source "${PROJECT_BINARY_DIR}/parts/standard.cpp")

whereon_part(core
  PUBLIC device.hpp dtype.hpp error.hpp export.hpp log.hpp tensor.hpp
  SOURCES composites.cpp device.cpp dtype.cpp error.cpp files.cpp format.cpp hash.cpp json.cpp json_parser.cpp
          logging.cpp protobuf.cpp source.cpp tensor.cpp tensors.cpp text.cpp type_name.cpp unicode.cpp
  LINKS whereon_fmt nlohmann_json::nlohmann_json Threads::Threads)
target_link_libraries(whereon_core PRIVATE whereon_xxhash)
# The first instantiates all of fmt, and tests link another in place of the second.
set_source_files_properties(core/format.cpp os/machine_root.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

set(posix posix/file.cpp posix/folder.cpp posix/library.cpp posix/new_file.cpp posix/process.cpp posix/system.cpp)
set(os_linux ${posix} linux/library.cpp linux/system.cpp)
set(os_macos ${posix} macos/library.cpp macos/system.cpp)
set(os_windows windows/file.cpp windows/folder.cpp windows/library.cpp windows/process.cpp windows/system.cpp)
whereon_part(os COLD
  SOURCES binaries/elf.cpp binaries/header.cpp binaries/mach_o.cpp binaries/pe.cpp dependencies.cpp
          environments.cpp file.cpp library.cpp lifetime.cpp machine_root.cpp output.cpp system.cpp
          ${os_${WHEREON_OS}}
  USES core
  LINKS ${CMAKE_DL_LIBS})
target_compile_definitions(whereon_os PRIVATE "WHEREON_ARCH=\"${WHEREON_ARCH}\"")

set(accelerators cuda tensorrt directml coreml rocm migraphx openvino qnn webgpu xnnpack
                 nvtensorrtrtx metal)
set(WHEREON_IS_BUILT "true")
foreach(name IN LISTS accelerators)
  string(TOUPPER "WHEREON_WITH_${name}" option)
  option(${option} "Build with support for ${name}" ON)
  if(NOT ${option})
    string(APPEND WHEREON_IS_BUILT " && name != \"${name}\"")
  endif()
endforeach()
configure_file(providers/built.hpp.in "${PROJECT_BINARY_DIR}/parts/providers/providers/built.hpp")
list(TRANSFORM accelerators APPEND .cpp)
whereon_part(providers COLD SOURCES provider.cpp nvidia_libraries.cpp cpu.cpp ${accelerators} USES core)

whereon_part(settings COLD
  PUBLIC settings.hpp
  SOURCES keys.cpp layers.cpp normalise.cpp policies.cpp request.cpp text.cpp to_json.cpp
          toml.cpp values.cpp
  USES core providers)
target_link_libraries(whereon_settings PRIVATE whereon_tomlplusplus)

whereon_part(host COLD
  PUBLIC host.hpp
  SOURCES cgroup.cpp current.cpp detection.cpp host_file.cpp processor.cpp sysfs.cpp ${WHEREON_OS}.cpp
  USES core os providers)

whereon_part(model
  PUBLIC model.hpp
  SOURCES external.cpp flatbuffers.cpp header.cpp identify.cpp locate.cpp model_file.cpp model_info.cpp
          ort_header.cpp rewrite.cpp
  USES core os)

# The data types of host and plan, for the parts that may not call those two.
whereon_part(host_data PUBLIC host.hpp)
whereon_part(plan_data PUBLIC plan.hpp USES host_data)

whereon_part(plan COLD SOURCES chain.cpp plan_json.cpp tuning.cpp USES settings providers plan_data)

whereon_part(report COLD PUBLIC report.hpp SOURCES fingerprint.cpp read.cpp report.cpp USES core)
target_compile_definitions(whereon_report PRIVATE "WHEREON_VERSION=\"${PROJECT_VERSION}\"")

whereon_part(backends
  SOURCES finding.cpp open.cpp candle/candle_backend.cpp candle/library.cpp
          diagnosis/cuda_driver.cpp diagnosis/directml.cpp diagnosis/hardware.cpp diagnosis/libraries.cpp
          diagnosis/vulkan.cpp
          ort/base_backend.cpp ort/composites.cpp ort/device_memory.cpp ort/engine.cpp ort/hosted.cpp
          ort/options.cpp ort/ort_backend.cpp ort/placement.cpp ort/plugins.cpp ort/probe.cpp
          ort/registration.cpp ort/runtime.cpp ort/runtime_log.cpp ort/search.cpp ort/tuning.cpp
          ort/values.cpp ort/wheels.cpp
          tract/indices.cpp tract/library.cpp tract/tract_backend.cpp
  USES core os providers model plan_data report)
target_link_libraries(whereon_backends PRIVATE whereon_onnxruntime-headers whereon_vulkan-headers)
target_compile_definitions(whereon_backends PRIVATE "WHEREON_BUNDLED_FOLDERS=\"${WHEREON_BUNDLED_FOLDERS}\"")
if(WHEREON_ORT STREQUAL "system")
  target_sources(whereon_backends PRIVATE backends/ort/linked.cpp)
  target_link_libraries(whereon_backends PUBLIC "${WHEREON_ORT_LINK}")
else()
  target_sources(whereon_backends PRIVATE backends/ort/not_linked.cpp)
endif()

whereon_part(cache COLD
  PUBLIC cache.hpp
  SOURCES digests.cpp entries.cpp scratch.cpp store.cpp
  USES core os model)

whereon_part(session
  PUBLIC cancellation.hpp session.hpp
  SOURCES cache_contents.cpp caching.cpp context.cpp engines.cpp ignored.cpp info.cpp loaded.cpp optimised.cpp
          profile.cpp progress.cpp record.cpp session.cpp share.cpp signature.cpp state.cpp
          walk.cpp watch.cpp weights.cpp
  USES backends cache host plan)

# All of the public interface and none of what is behind it, for its clients.
whereon_part(api)
target_include_directories(whereon_api INTERFACE "${PROJECT_SOURCE_DIR}/include")

whereon_part(tools COLD
  SOURCES bench/bench.cpp bench/html.cpp bench/race.cpp bench/statistics.cpp bench/words.cpp
          children/message.cpp children/serve.cpp children/worker.cpp
          doctor/doctor.cpp doctor/findings_json.cpp doctor/tiny_model.cpp doctor/trial.cpp
          tune/changes.cpp tune/cost.cpp tune/result_json.cpp tune/tune.cpp
          verify/compare.cpp verify/verify.cpp
          elements.cpp lab.cpp random_inputs.cpp tensor_proto.cpp warm.cpp
  USES api cache core os)
file(RELATIVE_PATH lib_to_bin "${CMAKE_INSTALL_FULL_LIBDIR}" "${CMAKE_INSTALL_FULL_BINDIR}")
target_compile_definitions(whereon_tools PRIVATE "WHEREON_LIB_TO_BIN=\"${lib_to_bin}\"")

whereon_part(capi SOURCES capi.cpp USES api core)

set(library_parts core os providers settings host model plan report backends cache session tools capi)
list(TRANSFORM library_parts PREPEND whereon_)

add_library(whereon SHARED "${no_source}")
add_library(whereon::whereon ALIAS whereon)
target_link_libraries(whereon PRIVATE ${library_parts})
target_compile_features(whereon PUBLIC cxx_std_20)
target_sources(whereon PUBLIC FILE_SET HEADERS BASE_DIRS "${PROJECT_SOURCE_DIR}/include")
file(GLOB public_headers CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/include/whereon/*")
target_sources(whereon PUBLIC FILE_SET HEADERS FILES ${public_headers})
if(WHEREON_OS STREQUAL "linux")
  target_link_options(whereon PRIVATE "LINKER:--version-script,${PROJECT_SOURCE_DIR}/cmake/exports.map")
  # Calls within the library skip the symbol table, which shows on a small model's run.
  target_link_options(whereon PRIVATE "LINKER:-Bsymbolic$<$<CXX_COMPILER_ID:GNU>:-functions>")
endif()
set_target_properties(whereon PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

# The same code as an archive, for the command and the tests, which also use core and os.
add_library(whereon_static STATIC "${no_source}")
target_link_libraries(whereon_static PRIVATE ${library_parts})

whereon_part(tensor_files
  SOURCES inputs.cpp json.cpp npy.cpp npz.cpp tensor_files.cpp zip.cpp
  USES tools
  LINKS whereon_static ZLIB::ZLIB)

whereon_part(cli COLD
  SOURCES arguments.cpp commands.cpp completion.cpp doctor_view.cpp main.cpp measured_views.cpp
          measuring.cpp terminal.cpp views.cpp
  USES tensor_files)
target_link_libraries(whereon_cli PRIVATE CLI11::CLI11)
foreach(shell bash zsh fish)
  file(READ cli/completions/whereon.${shell} ${shell}_script)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS cli/completions/whereon.${shell})
endforeach()
configure_file(cli/completions/scripts.hpp.in "${PROJECT_BINARY_DIR}/parts/cli/cli/scripts.hpp" @ONLY)

add_executable(whereon_command "${no_source}")
target_link_libraries(whereon_command PRIVATE whereon_cli whereon_tensor_files)
set_target_properties(whereon_command PROPERTIES OUTPUT_NAME whereon
                      ARCHIVE_OUTPUT_NAME whereon_command PDB_NAME whereon_command) # apart from the DLL's
if(MSVC)
  target_sources(whereon_command PRIVATE cli/whereon.manifest)
elseif(WIN32 AND CMAKE_CROSSCOMPILING)
  target_link_options(whereon_command PRIVATE "${CMAKE_CURRENT_SOURCE_DIR}/cli/whereon.manifest")
  set_target_properties(whereon_command PROPERTIES LINK_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/cli/whereon.manifest")
endif()

if(WHEREON_PYTHON)
  include("${PROJECT_SOURCE_DIR}/cmake/Python.cmake")
endif()
