# The parts, each after those that it may use.

whereon_part(core
  PUBLIC device.hpp dtype.hpp error.hpp export.hpp log.hpp tensor.hpp
  SOURCES composites.cpp device.cpp dtype.cpp error.cpp files.cpp format.cpp hash.cpp json.cpp json_parser.cpp
          logging.cpp protobuf.cpp source.cpp tensor.cpp tensors.cpp text.cpp type_name.cpp unicode.cpp
  LINKS whereon_fmt nlohmann_json::nlohmann_json Threads::Threads)
target_link_libraries(whereon_core PRIVATE whereon_xxhash)
# The first instantiates all of fmt, and tests link another in place of the second.
set_source_files_properties(core/format.cpp os/linux/machine_root.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

whereon_part(os COLD
  SOURCES dependencies.cpp environments.cpp lifetime.cpp output.cpp posix/new_file.cpp
          binaries/elf.cpp binaries/header.cpp binaries/mach_o.cpp binaries/pe.cpp
          linux/file.cpp linux/folder.cpp linux/library.cpp
          linux/machine_root.cpp linux/process.cpp linux/system.cpp
  USES core
  LINKS ${CMAKE_DL_LIBS})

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
  SOURCES accelerators.cpp cgroup.cpp current.cpp host_file.cpp processor.cpp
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
  SOURCES finding.cpp open.cpp candle/candle_backend.cpp candle/library.cpp tract/indices.cpp tract/library.cpp
          tract/tract_backend.cpp ort/composites.cpp diagnosis/cuda_driver.cpp diagnosis/hardware.cpp diagnosis/libraries.cpp
          diagnosis/vulkan.cpp ort/base_backend.cpp ort/device_memory.cpp ort/engine.cpp
          ort/hosted.cpp ort/tuning.cpp ort/options.cpp
          ort/ort_backend.cpp ort/placement.cpp ort/plugins.cpp ort/probe.cpp ort/registration.cpp
          ort/runtime.cpp ort/runtime_log.cpp ort/search.cpp ort/values.cpp ort/wheels.cpp
  USES core os providers model plan_data report)
target_link_libraries(whereon_backends PRIVATE whereon_onnxruntime-headers whereon_vulkan-headers)
target_compile_definitions(whereon_backends PRIVATE "WHEREON_BIN_TO_LIB=\"${WHEREON_BIN_TO_LIB}\"")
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

add_library(whereon SHARED)
add_library(whereon::whereon ALIAS whereon)
target_link_libraries(whereon PRIVATE ${library_parts})
target_compile_features(whereon PUBLIC cxx_std_20)
target_sources(whereon PUBLIC FILE_SET HEADERS BASE_DIRS "${PROJECT_SOURCE_DIR}/include")
file(GLOB public_headers CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/include/whereon/*")
target_sources(whereon PUBLIC FILE_SET HEADERS FILES ${public_headers})
# Calls within the library skip the symbol table, which shows on a small model's run.
target_link_options(whereon PRIVATE LINKER:-Bsymbolic-functions
                    "LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map")
set_target_properties(whereon PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

# The same code as an archive, for the command and the tests, which also use core and os.
add_library(whereon_static STATIC)
target_link_libraries(whereon_static PRIVATE ${library_parts})

whereon_part(tensor_files
  SOURCES inputs.cpp json.cpp npy.cpp npz.cpp tensor_files.cpp zip.cpp
  USES tools
  LINKS whereon_static ZLIB::ZLIB)

whereon_part(cli COLD
  SOURCES arguments.cpp commands.cpp doctor_view.cpp main.cpp measured_views.cpp measuring.cpp
          terminal.cpp views.cpp
  USES tensor_files)
target_link_libraries(whereon_cli PRIVATE CLI11::CLI11)

add_executable(whereon_command)
target_link_libraries(whereon_command PRIVATE whereon_cli whereon_tensor_files)
set_target_properties(whereon_command PROPERTIES OUTPUT_NAME whereon)

if(WHEREON_PYTHON)
  include("${PROJECT_SOURCE_DIR}/cmake/Python.cmake")
endif()
