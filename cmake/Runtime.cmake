# The ONNX Runtime that is bundled with whereon.

file(GLOB stale "${WHEREON_BUNDLE_DIR}/*onnxruntime*")
if(WHEREON_ORT STREQUAL "bundled")
  whereon_fetch(onnxruntime)
  set(wheel "${WHEREON_DEPS_DIR}/onnxruntime/onnxruntime")
  set(WHEREON_BUNDLED_NOTICES "${wheel}/LICENSE" "${wheel}/ThirdPartyNotices.txt")
  if(WHEREON_OS STREQUAL "linux" AND NOT CMAKE_CROSSCOMPILING)
    file(GLOB WHEREON_BUNDLED_FILES "${wheel}/capi/libonnxruntime*")
  else() # npm has every platform's, and with DirectML, CoreML and WebGPU
    set(section onnxruntime-node)
    if(WHEREON_PLATFORM STREQUAL "linux-aarch64")
      set(section onnxruntime-arm64)
    endif()
    whereon_fetch(${section}@${WHEREON_PLATFORM})
    set(package "${WHEREON_DEPS_DIR}/${section}@${WHEREON_PLATFORM}/package")
    file(GLOB_RECURSE WHEREON_BUNDLED_FILES "${package}/*.dll" "${package}/*.so.1" "${package}/*.*.*.*.dylib")
  endif()
  foreach(file IN LISTS WHEREON_BUNDLED_FILES) # by content: npm gives every version one date
    cmake_path(GET file FILENAME name)
    file(COPY_FILE "${file}" "${WHEREON_BUNDLE_DIR}/${name}" ONLY_IF_DIFFERENT)
  endforeach()
endif()
# A runtime that an earlier configuration bundled would still be found.
list(TRANSFORM WHEREON_BUNDLED_FILES REPLACE ".*/" "${WHEREON_BUNDLE_DIR}/" OUTPUT_VARIABLE current)
list(REMOVE_ITEM stale "" ${current})
foreach(file IN LISTS stale)
  file(REMOVE "${file}")
endforeach()

# Wine lacks Microsoft's C++ runtime, which the official ONNX Runtime needs; so may a fresh Windows.
if(WIN32 AND CMAKE_CROSSCOMPILING AND NOT WHEREON_FETCH STREQUAL "none")
  whereon_fetch(vc14_runtime@${WHEREON_PLATFORM})
  file(GLOB vc_runtime "${WHEREON_DEPS_DIR}/vc14_runtime@${WHEREON_PLATFORM}/msvcp140*.dll"
                       "${WHEREON_DEPS_DIR}/vc14_runtime@${WHEREON_PLATFORM}/vcruntime140*.dll")
  file(COPY ${vc_runtime} DESTINATION "${WHEREON_BUNDLE_DIR}")
endif()
