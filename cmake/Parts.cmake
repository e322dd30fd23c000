set(WHEREON_BUILDING "")
if(WIN32 AND BUILD_SHARED_LIBS)
  set(WHEREON_BUILDING WHEREON_BUILDING)
endif()

# Parsing the standard library is a third of the build, so it is done once.
file(CONFIGURE OUTPUT "${PROJECT_BINARY_DIR}/parts/standard.cpp" CONTENT "")
add_library(whereon_standard OBJECT "${PROJECT_BINARY_DIR}/parts/standard.cpp")
target_link_libraries(whereon_standard PRIVATE Threads::Threads)
target_compile_definitions(whereon_standard PRIVATE ${WHEREON_BUILDING})
target_precompile_headers(whereon_standard PRIVATE <algorithm> <array> <complex> <filesystem>
  <functional> <map> <memory> <mutex> <optional> <set> <span> <string> <unordered_map> <variant> <vector>)

# Most of a file's compile time goes to templates that its neighbours need too.
function(whereon_compile_as_one target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${WHEREON_UNITY} UNITY_BUILD_BATCH_SIZE 0)
  # It takes each file for a header.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
endfunction()

# whereon_part(NAME [PUBLIC header...] [EXCEPT regex] [USES part...] [LINKS library...])
#
# Makes the target whereon_NAME of the sources in src/NAME, EXCEPT those whose path matches. Its
# include path holds only its own headers, its PUBLIC ones from include/whereon and those of the
# parts that it USES, so an include in the wrong direction does not compile.
# A part is built only if something links it.
function(whereon_part name)
  cmake_parse_arguments(PARSE_ARGV 1 part "" "EXCEPT" "PUBLIC;USES;LINKS")
  set(view "${PROJECT_BINARY_DIR}/parts/${name}")
  file(GLOB_RECURSE headers CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}/src"
       "${PROJECT_SOURCE_DIR}/src/${name}/*.hpp")
  foreach(header IN LISTS headers)
    file(CONFIGURE OUTPUT "${view}/${header}" CONTENT "#include \"${PROJECT_SOURCE_DIR}/src/${header}\"\n")
  endforeach()
  foreach(header IN LISTS part_PUBLIC)
    file(CONFIGURE OUTPUT "${view}/whereon/${header}"
         CONTENT "#include \"${PROJECT_SOURCE_DIR}/include/whereon/${header}\"\n")
  endforeach()

  file(GLOB_RECURSE part_SOURCES CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}/src/${name}"
       "${PROJECT_SOURCE_DIR}/src/${name}/*.cpp")
  if(part_EXCEPT)
    list(FILTER part_SOURCES EXCLUDE REGEX "${part_EXCEPT}")
  endif()
  list(TRANSFORM part_SOURCES PREPEND "${PROJECT_SOURCE_DIR}/src/${name}/")
  list(TRANSFORM part_USES PREPEND whereon_)
  if(part_SOURCES)
    add_library(whereon_${name} OBJECT EXCLUDE_FROM_ALL ${part_SOURCES})
    target_precompile_headers(whereon_${name} REUSE_FROM whereon_standard)
    whereon_compile_as_one(whereon_${name})
    target_compile_definitions(whereon_${name} PRIVATE ${WHEREON_BUILDING})
    set(scope PUBLIC)
  else()
    add_library(whereon_${name} INTERFACE)
    set(scope INTERFACE)
  endif()
  target_include_directories(whereon_${name} ${scope} "${view}")
  target_link_libraries(whereon_${name} ${scope} ${part_USES} ${part_LINKS})
endfunction()
