# The libraries of the other backends. whereon loads them at run time, so it is the same with or
# without them.

set(tract_file "${WHEREON_BUNDLE_DIR}/${CMAKE_SHARED_LIBRARY_PREFIX}tract${CMAKE_SHARED_LIBRARY_SUFFIX}")
set(candle_name "${CMAKE_SHARED_LIBRARY_PREFIX}whereon_candle${CMAKE_SHARED_LIBRARY_SUFFIX}")
set(candle_file "${WHEREON_BUNDLE_DIR}/${candle_name}")

if(WHEREON_TRACT)
  whereon_fetch(tract)
  file(GLOB tract_in_wheel "${WHEREON_DEPS_DIR}/tract/tract/tract.*")
  file(COPY_FILE "${tract_in_wheel}" "${tract_file}" ONLY_IF_DIFFERENT)
  list(APPEND WHEREON_BACKEND_FILES "${tract_file}")
else()
  file(REMOVE "${tract_file}")
endif()

# OpenVINO looks for its plugins beside itself. Its readers of other formats are left out.
file(REMOVE_RECURSE "${WHEREON_BUNDLE_DIR}/openvino")
if(WHEREON_OPENVINO)
  whereon_fetch(openvino)
  file(GLOB WHEREON_OPENVINO_FILES "${WHEREON_DEPS_DIR}/openvino/openvino/libs/*")
  list(FILTER WHEREON_OPENVINO_FILES EXCLUDE REGEX "(gguf|jax|paddle|pytorch|tensorflow(_lite)?)_frontend|\\.(pc|lib)$")
  file(GLOB WHEREON_OPENVINO_NOTICES "${WHEREON_DEPS_DIR}/openvino/openvino-*.dist-info/licenses/")
  file(MAKE_DIRECTORY "${WHEREON_BUNDLE_DIR}/openvino")
  foreach(file IN LISTS WHEREON_OPENVINO_FILES)
    cmake_path(GET file FILENAME name)
    file(CREATE_LINK "${file}" "${WHEREON_BUNDLE_DIR}/openvino/${name}" COPY_ON_ERROR)
  endforeach()
endif()

if(NOT WHEREON_CANDLE)
  file(REMOVE "${candle_file}")
  return()
endif()

set(cargo "${CMAKE_COMMAND}" -E env "PROTOC=${WHEREON_PROTOC}" "CARGO_TARGET_DIR=${PROJECT_BINARY_DIR}/cargo"
          "${WHEREON_CARGO}")
set(crate "${PROJECT_SOURCE_DIR}/src/backends/candle/rust")
set(choices --locked --quiet --profile ${WHEREON_CANDLE_PROFILE} "$<$<STREQUAL:${WHEREON_FETCH},none>:--offline>"
            "$<$<BOOL:${WHEREON_CANDLE_CUDA}>:--features=cuda>" "$<$<BOOL:${WHEREON_CANDLE_METAL}>:--features=metal>")

# Cargo knows what is out of date.
add_custom_target(whereon_candle ALL
  COMMAND ${cargo} build ${choices}
  COMMAND "${CMAKE_COMMAND}" -E copy_if_different
          "${PROJECT_BINARY_DIR}/cargo/${WHEREON_CANDLE_PROFILE}/${candle_name}" "${candle_file}"
  COMMENT "Building the candle library (minutes, the first time)"
  WORKING_DIRECTORY "${crate}" COMMAND_EXPAND_LISTS VERBATIM)
add_custom_target(whereon_clippy
  COMMAND ${cargo} fmt --check
  # As a wrapper, clippy uses the dependencies that are built instead of checking them anew.
  COMMAND "${CMAKE_COMMAND}" -E env RUSTC_WORKSPACE_WRAPPER=clippy-driver
          ${cargo} rustc ${choices} -- -D warnings
  WORKING_DIRECTORY "${crate}" COMMAND_EXPAND_LISTS VERBATIM)
list(APPEND WHEREON_BACKEND_FILES "${candle_file}")
