# Each dependency is looked for on the system first. What is missing is fetched into
# WHEREON_DEPS_DIR at the version that dependencies.ini pins, or with WHEREON_FETCH=none is added
# to one error. In each function, `wanted` is the dependency's line in that error.

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS
             "${PROJECT_SOURCE_DIR}/dependencies.ini" "${PROJECT_SOURCE_DIR}/dependencies.lock")

function(whereon_note_missing wanted)
  set_property(GLOBAL APPEND_STRING PROPERTY WHEREON_MISSING "  ${wanted}\n")
endfunction()

function(whereon_stop_if_missing)
  get_property(missing GLOBAL PROPERTY WHEREON_MISSING)
  if(missing)
    message(FATAL_ERROR "WHEREON_FETCH is none, and these were not found:\n${missing}"
            "Install them and add their prefix to CMAKE_PREFIX_PATH, or set WHEREON_FETCH=missing.")
  endif()
endfunction()

function(whereon_fetch section)
  find_package(Python3 3.10 QUIET COMPONENTS Interpreter)
  if(NOT Python3_FOUND)
    message(FATAL_ERROR "Fetching ${section} needs Python 3.10 or newer, with pip. To build without "
            "Python, set WHEREON_FETCH=none, which lists what to install.")
  endif()
  execute_process(
    COMMAND "${Python3_EXECUTABLE}" -B "${PROJECT_SOURCE_DIR}/scripts/fetch.py" unpack
            "${WHEREON_DEPS_DIR}" ${section}
    COMMAND_ERROR_IS_FATAL ANY)
endfunction()

# A macro, so that the caller sees the package's variables.
macro(whereon_find_package name version wanted)
  set(whereon_chosen_dir "$CACHE{${name}_DIR}")
  string(FIND "${whereon_chosen_dir}" "${WHEREON_DEPS_DIR}/" whereon_fetched_before)
  set(${name}_FOUND FALSE)
  if(NOT WHEREON_FETCH STREQUAL "all" AND (WHEREON_FETCH STREQUAL "none" OR NOT whereon_fetched_before EQUAL 0))
    find_package(${name} ${version} CONFIG QUIET)
  endif()
  if(NOT ${name}_FOUND AND WHEREON_FETCH STREQUAL "none")
    whereon_note_missing("${wanted}")
  elseif(NOT ${name}_FOUND)
    whereon_fetch(${name})
    unset(${name}_DIR CACHE)
    find_package(${name} ${version} CONFIG REQUIRED PATHS "${WHEREON_DEPS_DIR}/${name}"
                 NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH)
    set(whereon_${name}_fetched TRUE)
    # A parent project's own find_package must not be led to our copy.
    set_property(CACHE ${name}_DIR PROPERTY VALUE "${whereon_chosen_dir}")
  endif()
endmacro()

# Makes the target whereon_NAME for a package of which only the headers are used, whichever way it
# was packaged. `target` may be a parent project's older version, so a fetched one goes by its folder.
function(whereon_find_headers_of name target version wanted)
  whereon_find_package(${name} ${version} "${wanted}")
  set(folders "")
  if(whereon_${name}_fetched)
    set(folders "${WHEREON_DEPS_DIR}/${name}/include")
  elseif(TARGET ${target})
    get_target_property(folders ${target} INTERFACE_INCLUDE_DIRECTORIES)
  endif()
  add_library(whereon_${name} INTERFACE)
  target_include_directories(whereon_${name} SYSTEM INTERFACE ${folders})
endfunction()

# Makes the target whereon_SECTION for a header that has `proof` in it. More folders to look in may follow.
function(whereon_find_header section header proof wanted)
  set(search NAMES ${header} PATH_SUFFIXES utf8cpp onnxruntime onnxruntime/core/session NO_CACHE)
  set(folder folder-NOTFOUND) # a parent project may have variables of these names
  set(proven "")
  if(NOT WHEREON_FETCH STREQUAL "all")
    find_path(folder ${search} HINTS ${ARGN})
  endif()
  if(folder)
    file(STRINGS "${folder}/${header}" proven REGEX "${proof}")
  endif()
  if(NOT proven AND WHEREON_FETCH STREQUAL "none")
    whereon_note_missing("${wanted}")
    return()
  elseif(NOT proven)
    set(folder folder-NOTFOUND)
    whereon_fetch(${section})
    find_path(folder ${search} PATHS "${WHEREON_DEPS_DIR}/${section}/include"
              "${WHEREON_DEPS_DIR}/${section}/numpy/_core/include" REQUIRED
              NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH)
  endif()
  add_library(whereon_${section} INTERFACE)
  target_include_directories(whereon_${section} SYSTEM INTERFACE "${folder}")
endfunction()
