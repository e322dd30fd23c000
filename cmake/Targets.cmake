# The library, the command and the Python module, made of the parts in src.

# Some generators build no target that has only the objects of others.
set(no_source "${PROJECT_BINARY_DIR}/parts/standard.cpp")

list(TRANSFORM WHEREON_LIBRARY_PARTS PREPEND whereon_ OUTPUT_VARIABLE library_parts)

add_library(whereon "${no_source}")
add_library(whereon::whereon ALIAS whereon)
# The parts end up inside the library. A program that links the static one needs only the system's.
set(system_libraries ${CMAKE_THREAD_LIBS_INIT} ${CMAKE_DL_LIBS})
if(WHEREON_ORT STREQUAL "system")
  list(APPEND system_libraries "${WHEREON_ORT_LINK}")
endif()
set(WHEREON_SYSTEM_LIBRARIES ${system_libraries} PARENT_SCOPE)
set_target_properties(whereon PROPERTIES LINK_LIBRARIES "${library_parts}")
if(NOT BUILD_SHARED_LIBS)
  target_link_libraries(whereon INTERFACE ${system_libraries})
endif()
target_compile_features(whereon PUBLIC cxx_std_20)
target_sources(whereon PUBLIC FILE_SET HEADERS BASE_DIRS "${PROJECT_SOURCE_DIR}/include")
file(GLOB public_headers CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/include/whereon/*")
target_sources(whereon PUBLIC FILE_SET HEADERS FILES ${public_headers})
if(WHEREON_OS STREQUAL "linux" AND BUILD_SHARED_LIBS)
  target_link_options(whereon PRIVATE "LINKER:--version-script,${PROJECT_SOURCE_DIR}/cmake/exports.map")
  # Calls within the library skip the symbol table, which shows on a small model's run.
  target_link_options(whereon PRIVATE "LINKER:-Bsymbolic$<$<CXX_COMPILER_ID:GNU>:-functions>")
endif()
set_target_properties(whereon PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

# The same code as an archive, for the command and the tests, which also use core and os.
add_library(whereon_static STATIC EXCLUDE_FROM_ALL "${no_source}")
target_link_libraries(whereon_static PRIVATE ${library_parts})

if(NOT WHEREON_COMMAND)
  return()
endif()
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

include("${PROJECT_SOURCE_DIR}/cmake/Launching.cmake")
if(WHEREON_PYTHON)
  include("${PROJECT_SOURCE_DIR}/cmake/Python.cmake")
endif()
