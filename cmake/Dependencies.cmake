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
  set(search NAMES ${header} PATH_SUFFIXES utf8cpp onnxruntime onnxruntime/core/session NO_CACHE)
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
whereon_find_header(utfcpp utf8/checked.h "replace_invalid")
whereon_find_header(vulkan-headers vulkan/vulkan_core.h "VkPhysicalDeviceDriverProperties")
whereon_find_header(onnxruntime-headers onnxruntime_c_api.h "define ORT_API_VERSION (2[4-9]|[3-9][0-9])")

set(platform "${WHEREON_OS}-${WHEREON_ARCH}")
if(NOT WHEREON_FETCH STREQUAL "all")
  find_package(ZLIB 1.2.11 QUIET)
endif()
if(NOT ZLIB_FOUND)
  whereon_fetch(zlib@${platform})
  set(zlib "${WHEREON_DEPS_DIR}/zlib@${platform}")
  set(archive lib/libz.a)
  if(WIN32)
    string(APPEND zlib /Library)
    set(archive lib/z.lib)
    set(WHEREON_ZLIB_DLL "${zlib}/bin/zlib.dll")
    file(COPY "${WHEREON_ZLIB_DLL}" DESTINATION "${WHEREON_BUNDLE_DIR}")
  endif()
  add_library(ZLIB::ZLIB UNKNOWN IMPORTED GLOBAL)
  set_target_properties(ZLIB::ZLIB PROPERTIES IMPORTED_LOCATION "${zlib}/${archive}"
                        INTERFACE_INCLUDE_DIRECTORIES "${zlib}/include")
endif()

# Only the headers of these two are used, whichever way they were packaged.
foreach(package fmt::fmt-header-only tomlplusplus::tomlplusplus)
  string(REGEX REPLACE "::.*" "" name ${package})
  add_library(whereon_${name} INTERFACE)
  target_include_directories(whereon_${name} SYSTEM INTERFACE
                             "$<TARGET_PROPERTY:${package},INTERFACE_INCLUDE_DIRECTORIES>")
endforeach()

file(GLOB stale "${WHEREON_BUNDLE_DIR}/*onnxruntime*")
if(WHEREON_ORT STREQUAL "bundled")
  whereon_fetch(onnxruntime)
  set(wheel "${WHEREON_DEPS_DIR}/onnxruntime/onnxruntime")
  set(WHEREON_BUNDLED_NOTICES "${wheel}/LICENSE" "${wheel}/ThirdPartyNotices.txt")
  if(WHEREON_OS STREQUAL "linux" AND NOT CMAKE_CROSSCOMPILING)
    file(GLOB WHEREON_BUNDLED_FILES "${wheel}/capi/libonnxruntime*")
  else() # npm has every platform's, and with DirectML, CoreML and WebGPU
    set(section onnxruntime-node)
    if(platform STREQUAL "linux-aarch64")
      set(section onnxruntime-arm64)
    endif()
    whereon_fetch(${section}@${platform})
    set(package "${WHEREON_DEPS_DIR}/${section}@${platform}/package")
    file(GLOB_RECURSE WHEREON_BUNDLED_FILES "${package}/*.dll" "${package}/*.so.1" "${package}/*.*.*.*.dylib")
  endif()
  foreach(file IN LISTS WHEREON_BUNDLED_FILES) # by content: npm gives every version one date
    cmake_path(GET file FILENAME name)
    file(COPY_FILE "${file}" "${WHEREON_BUNDLE_DIR}/${name}" ONLY_IF_DIFFERENT)
  endforeach()
elseif(WHEREON_ORT STREQUAL "system")
  find_library(WHEREON_ORT_LINK onnxruntime REQUIRED DOC "The ONNX Runtime library to link")
endif()
# A runtime that an earlier configuration bundled would still be found.
list(TRANSFORM WHEREON_BUNDLED_FILES REPLACE ".*/" "${WHEREON_BUNDLE_DIR}/" OUTPUT_VARIABLE current)
list(REMOVE_ITEM stale "" ${current})
foreach(file IN LISTS stale)
  file(REMOVE "${file}")
endforeach()

# Wine lacks Microsoft's C++ runtime, which the official ONNX Runtime needs; so may a fresh Windows.
if(WIN32 AND CMAKE_CROSSCOMPILING)
  whereon_fetch(vc14_runtime@${platform})
  file(GLOB vc_runtime "${WHEREON_DEPS_DIR}/vc14_runtime@${platform}/msvcp140*.dll"
                       "${WHEREON_DEPS_DIR}/vc14_runtime@${platform}/vcruntime140*.dll")
  file(COPY ${vc_runtime} DESTINATION "${WHEREON_BUNDLE_DIR}")
endif()
