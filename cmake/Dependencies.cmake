# Each dependency is looked for on the system first. What is missing is fetched into
# WHEREON_DEPS_DIR at the version that dependencies.ini pins.

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/dependencies.ini")

function(whereon_fetch section)
  if(WHEREON_FETCH STREQUAL "none")
    message(FATAL_ERROR "${section} was not found. Install it, or set WHEREON_FETCH=missing.")
  endif()
  find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)
  execute_process(
    COMMAND "${Python3_EXECUTABLE}" "${PROJECT_SOURCE_DIR}/scripts/fetch.py" unpack
            "${WHEREON_DEPS_DIR}" ${section}
    COMMAND_ERROR_IS_FATAL ANY)
endfunction()

macro(whereon_find_package name version)
  string(FIND "${${name}_DIR}" "${WHEREON_DEPS_DIR}/" whereon_fetched_before)
  if(NOT WHEREON_FETCH STREQUAL "all" AND NOT whereon_fetched_before EQUAL 0)
    find_package(${name} ${version} CONFIG QUIET)
  endif()
  if(NOT ${name}_FOUND)
    whereon_fetch(${name})
    find_package(${name} ${version} CONFIG REQUIRED PATHS "${WHEREON_DEPS_DIR}/${name}"
                 NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH)
  endif()
endmacro()

# Makes the target whereon_SECTION for a header that has `proof` in it.
function(whereon_find_header section header proof)
  set(search NAMES ${header} PATH_SUFFIXES onnxruntime onnxruntime/core/session NO_CACHE)
  if(NOT WHEREON_FETCH STREQUAL "all")
    find_path(folder ${search})
  endif()
  if(folder)
    file(STRINGS "${folder}/${header}" proven REGEX "${proof}")
  endif()
  if(NOT proven)
    unset(folder)
    whereon_fetch(${section})
    find_path(folder ${search} PATHS "${WHEREON_DEPS_DIR}/${section}/include"
              "${WHEREON_DEPS_DIR}/${section}/numpy/_core/include" REQUIRED
              NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH)
  endif()
  add_library(whereon_${section} INTERFACE)
  target_include_directories(whereon_${section} SYSTEM INTERFACE "${folder}")
endfunction()

find_package(Threads REQUIRED)
whereon_find_package(fmt 11)
whereon_find_package(nlohmann_json 3.11)
whereon_find_package(tomlplusplus 3.3)
whereon_find_package(CLI11 2.6)
whereon_find_header(xxhash xxhash.h "XXH3_128bits_update")
whereon_find_header(vulkan-headers vulkan/vulkan_core.h "VkPhysicalDeviceDriverProperties")
whereon_find_header(onnxruntime-headers onnxruntime_c_api.h "define ORT_API_VERSION (2[4-9]|[3-9][0-9])")

if(NOT WHEREON_FETCH STREQUAL "all")
  find_package(ZLIB 1.2.11 QUIET)
endif()
if(NOT ZLIB_FOUND)
  whereon_fetch(zlib)
  add_library(ZLIB::ZLIB STATIC IMPORTED GLOBAL)
  set_target_properties(ZLIB::ZLIB PROPERTIES IMPORTED_LOCATION "${WHEREON_DEPS_DIR}/zlib/lib/libz.a"
                        INTERFACE_INCLUDE_DIRECTORIES "${WHEREON_DEPS_DIR}/zlib/include")
endif()

# Only the headers of these two are used, whichever way they were packaged.
foreach(package fmt::fmt-header-only tomlplusplus::tomlplusplus)
  string(REGEX REPLACE "::.*" "" name ${package})
  add_library(whereon_${name} INTERFACE)
  target_include_directories(whereon_${name} SYSTEM INTERFACE
                             "$<TARGET_PROPERTY:${package},INTERFACE_INCLUDE_DIRECTORIES>")
endforeach()

set(WHEREON_PRIVATE_LIB_DIR "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/whereon")
file(GLOB stale "${WHEREON_PRIVATE_LIB_DIR}/libonnxruntime*")
if(WHEREON_ORT STREQUAL "bundled")
  whereon_fetch(onnxruntime)
  set(wheel "${WHEREON_DEPS_DIR}/onnxruntime/onnxruntime")
  file(GLOB WHEREON_BUNDLED_FILES "${wheel}/capi/libonnxruntime*")
  file(COPY ${WHEREON_BUNDLED_FILES} DESTINATION "${WHEREON_PRIVATE_LIB_DIR}")
  set(WHEREON_BUNDLED_NOTICES "${wheel}/LICENSE" "${wheel}/ThirdPartyNotices.txt")
elseif(WHEREON_ORT STREQUAL "system")
  find_library(WHEREON_ORT_LINK onnxruntime REQUIRED DOC "The ONNX Runtime library to link")
endif()
# A runtime that an earlier configuration bundled would still be found.
foreach(file IN LISTS stale)
  cmake_path(GET file FILENAME name)
  if(NOT "${wheel}/capi/${name}" IN_LIST WHEREON_BUNDLED_FILES)
    file(REMOVE "${file}")
  endif()
endforeach()
