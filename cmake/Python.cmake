# The Python module.

whereon_part(python EXCEPT "." USES session tools)
file(GLOB module_sources CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/src/python/*.cpp")
nanobind_add_module(whereon_module NB_SUPPRESS_WARNINGS NOMINSIZE ${module_sources})
whereon_compile_as_one(whereon_module)
target_link_libraries(whereon_module PRIVATE whereon_python whereon_static whereon_numpy)
target_link_options(whereon_module PRIVATE "$<$<PLATFORM_ID:Linux>:LINKER:--exclude-libs,ALL>")
target_compile_options(nanobind-static PRIVATE -w) # not our code
add_dependencies(whereon_module whereon_command)

set_target_properties(whereon_module PROPERTIES OUTPUT_NAME _core)
if(SKBUILD)
  install(TARGETS whereon_module DESTINATION .)
  return()
endif()

# The build folder gets a whole package, laid out like the installed one.
set(package "${PROJECT_BINARY_DIR}/python/whereon")
set_target_properties(whereon_module PROPERTIES LIBRARY_OUTPUT_DIRECTORY "$<1:${package}>")
file(MAKE_DIRECTORY "${package}")
file(GLOB sources CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/python/whereon/*")
foreach(source IN LISTS sources ITEMS "${PROJECT_BINARY_DIR}/bin")
  cmake_path(GET source FILENAME name)
  file(CREATE_LINK "${source}" "${package}/${name}" SYMBOLIC)
endforeach()
file(CREATE_LINK "${WHEREON_LIB_DIR}" "${package}/lib" SYMBOLIC)
