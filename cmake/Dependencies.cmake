# All that the chosen options need. It is in one place so that one error can list all that is missing.

find_package(Threads REQUIRED)
whereon_find_headers_of(fmt fmt::fmt-header-only 11
  "fmt 11 or newer (vcpkg, conda-forge: fmt. Debian: libfmt-dev)")
whereon_find_package(nlohmann_json 3.11
  "nlohmann/json 3.11 or newer (vcpkg: nlohmann-json. conda-forge: nlohmann_json. Debian: nlohmann-json3-dev)")
whereon_find_headers_of(tomlplusplus tomlplusplus::tomlplusplus 3.3
  "toml++ 3.3 or newer (vcpkg, conda-forge: tomlplusplus. Debian: libtomlplusplus-dev)")
whereon_find_header(xxhash xxhash.h "XXH3_128bits_update"
  "xxHash 0.8 or newer (vcpkg, conda-forge: xxhash. Debian: libxxhash-dev)")
whereon_find_header(utfcpp utf8/checked.h "replace_invalid"
  "utfcpp 3.2 or newer (vcpkg, conda-forge: utfcpp. Debian: libutfcpp-dev)")
whereon_find_header(vulkan-headers vulkan/vulkan_core.h "VkPhysicalDeviceDriverProperties"
  "Vulkan headers 1.2 or newer (vcpkg: vulkan-headers. conda-forge: libvulkan-headers. Debian: libvulkan-dev)")
whereon_find_header(onnxruntime-headers onnxruntime_c_api.h "define ORT_API_VERSION (2[4-9]|[3-9][0-9])"
  "ONNX Runtime headers 1.24 or newer (conda-forge: onnxruntime-cpp, or an official release archive)")

if(WHEREON_COMMAND)
  whereon_find_package(CLI11 2.6
    "CLI11 2.6 or newer (vcpkg, conda-forge: cli11. Debian: libcli11-dev), unless WHEREON_COMMAND=OFF")
  if(NOT WHEREON_FETCH STREQUAL "all")
    find_package(ZLIB 1.2.11 QUIET)
  endif()
  if(NOT TARGET ZLIB::ZLIB AND WHEREON_FETCH STREQUAL "none")
    whereon_note_missing(
      "zlib 1.2.11 or newer (vcpkg, conda-forge: zlib. Debian: zlib1g-dev), unless WHEREON_COMMAND=OFF")
  elseif(NOT TARGET ZLIB::ZLIB)
    whereon_fetch(zlib@${WHEREON_PLATFORM})
    set(zlib "${WHEREON_DEPS_DIR}/zlib@${WHEREON_PLATFORM}")
    set(archive lib/libz.a)
    if(WIN32)
      string(APPEND zlib /Library)
      set(archive lib/z.lib)
      set(WHEREON_ZLIB_DLL "${zlib}/bin/zlib.dll")
      file(COPY "${WHEREON_ZLIB_DLL}" DESTINATION "${WHEREON_BUNDLE_DIR}")
    endif()
    add_library(ZLIB::ZLIB UNKNOWN IMPORTED)
    set_target_properties(ZLIB::ZLIB PROPERTIES IMPORTED_LOCATION "${zlib}/${archive}"
                          INTERFACE_INCLUDE_DIRECTORIES "${zlib}/include")
  endif()
else() # The command's parts name these two, but are not built.
  foreach(unused CLI11::CLI11 ZLIB::ZLIB)
    if(NOT TARGET ${unused})
      add_library(${unused} INTERFACE IMPORTED)
    endif()
  endforeach()
endif()

if(WHEREON_PYTHON)
  find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module OPTIONAL_COMPONENTS NumPy)
  list(APPEND CMAKE_PREFIX_PATH "${Python_SITELIB}/nanobind")
  whereon_find_package(nanobind 2.9 "nanobind 2.9 or newer (pip: nanobind), for WHEREON_PYTHON")
  whereon_find_header(numpy numpy/ndarraytypes.h "NPY_VSTRING" "NumPy 2 or newer (pip: numpy), for WHEREON_PYTHON"
                      ${Python_NumPy_INCLUDE_DIRS})
endif()

if(WHEREON_TESTS)
  if(NOT WHEREON_GTEST_SOURCE)
    whereon_find_package(GTest 1.12
      "GoogleTest 1.12 or newer (vcpkg, conda-forge: gtest. Debian: libgtest-dev), for WHEREON_TESTS")
  endif()
  whereon_find_header(dlpack dlpack/dlpack.h "DLManagedTensorVersioned"
    "DLPack 1.0 or newer (vcpkg, conda-forge: dlpack), for WHEREON_TESTS")
endif()

if(WHEREON_CANDLE)
  find_program(WHEREON_CARGO cargo REQUIRED)
  find_program(WHEREON_PROTOC protoc NO_CACHE)
  if(NOT WHEREON_PROTOC AND WHEREON_FETCH STREQUAL "none")
    whereon_note_missing("protoc (conda-forge: libprotobuf. Debian: protobuf-compiler), for WHEREON_CANDLE")
  elseif(NOT WHEREON_PROTOC OR WHEREON_FETCH STREQUAL "all")
    whereon_fetch(protoc)
    set(WHEREON_PROTOC "${WHEREON_DEPS_DIR}/protoc/bin/protoc")
  endif()
endif()

if(WHEREON_ORT STREQUAL "system")
  find_library(WHEREON_ORT_LINK onnxruntime DOC "The ONNX Runtime library to link")
  if(NOT WHEREON_ORT_LINK AND WHEREON_FETCH STREQUAL "none")
    whereon_note_missing("the ONNX Runtime library (conda-forge: onnxruntime-cpp), for WHEREON_ORT=system")
  elseif(NOT WHEREON_ORT_LINK)
    message(FATAL_ERROR "WHEREON_ORT is system, but no ONNX Runtime library was found. Name it in WHEREON_ORT_LINK.")
  endif()
endif()

if(WHEREON_FETCH STREQUAL "none" AND WHEREON_ORT STREQUAL "bundled")
  whereon_note_missing("an ONNX Runtime to bundle, which is always fetched: set WHEREON_ORT to dynamic or system")
endif()
if(WHEREON_FETCH STREQUAL "none" AND WHEREON_TRACT)
  whereon_note_missing("a tract to bundle, which is always fetched: set WHEREON_TRACT=OFF")
endif()
if(WHEREON_FETCH STREQUAL "none" AND WHEREON_OPENVINO)
  whereon_note_missing("an OpenVINO to bundle, which is always fetched: set WHEREON_OPENVINO=OFF")
endif()
whereon_stop_if_missing()
