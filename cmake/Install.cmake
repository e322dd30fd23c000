include(CMakePackageConfigHelpers)

set(package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/whereon")

set(binaries whereon)
if(WHEREON_COMMAND)
  list(APPEND binaries whereon_command)
endif()
if(TARGET whereon_stand_in)
  list(APPEND binaries whereon_stand_in)
endif()
if(WHEREON_ORT STREQUAL "system")
  cmake_path(GET WHEREON_ORT_LINK PARENT_PATH linked_dir)
  set_property(TARGET ${binaries} APPEND PROPERTY INSTALL_RPATH "${linked_dir}")
  # Else CMake pads the build tree's run path with an empty entry, which is the working directory.
  set_property(TARGET ${binaries} PROPERTY BUILD_WITH_INSTALL_RPATH ON)
endif()

if(WHEREON_COMMAND)
  install(TARGETS whereon_command)
endif()
install(PROGRAMS ${WHEREON_BACKEND_FILES} ${WHEREON_ZLIB_DLL} DESTINATION "${WHEREON_BUNDLE_DESTINATION}")
install(DIRECTORY "${PROJECT_SOURCE_DIR}/src/tools/derive/recipes" DESTINATION "${WHEREON_BUNDLE_DESTINATION}"
        FILES_MATCHING PATTERN "*.py" PATTERN __pycache__ EXCLUDE)
install(FILES "${PROJECT_SOURCE_DIR}/LICENSE" TYPE DOC)
if(WHEREON_OPENVINO)
  install(PROGRAMS ${WHEREON_OPENVINO_FILES} DESTINATION "${WHEREON_BUNDLE_DESTINATION}/openvino")
  install(DIRECTORY ${WHEREON_OPENVINO_NOTICES} DESTINATION "${CMAKE_INSTALL_DOCDIR}/openvino")
endif()
if(WHEREON_ORT STREQUAL "bundled")
  install(PROGRAMS ${WHEREON_BUNDLED_FILES} DESTINATION "${WHEREON_BUNDLE_DESTINATION}")
  install(FILES ${WHEREON_BUNDLED_NOTICES} DESTINATION "${CMAKE_INSTALL_DOCDIR}/onnxruntime")
endif()

if(SKBUILD) # a wheel has the module in place of the library
  return()
endif()

if(WHEREON_COMMAND)
  set(completions "${PROJECT_SOURCE_DIR}/src/cli/completions")
  install(FILES "${completions}/whereon.bash" DESTINATION "${CMAKE_INSTALL_DATADIR}/bash-completion/completions" RENAME whereon)
  install(FILES "${completions}/whereon.zsh" DESTINATION "${CMAKE_INSTALL_DATADIR}/zsh/site-functions" RENAME _whereon)
  install(FILES "${completions}/whereon.fish" DESTINATION "${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d")
endif()

# A C program that links the static library must also be given the C++ standard library.
set(more_libs "")
if(NOT BUILD_SHARED_LIBS)
  set(implicit ${CMAKE_CXX_IMPLICIT_LINK_LIBRARIES})
  list(FILTER implicit INCLUDE REGEX "^((std)?c\\+\\+|m)$")
  set(more_libs ${WHEREON_SYSTEM_LIBRARIES} ${implicit})
  list(TRANSFORM more_libs PREPEND -l REGEX "^[a-z+]+$")
  list(TRANSFORM more_libs PREPEND " ")
  list(JOIN more_libs "" more_libs)
endif()

install(TARGETS whereon EXPORT whereon FILE_SET HEADERS)
file(RELATIVE_PATH lib_to_include "${CMAKE_INSTALL_FULL_LIBDIR}" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
configure_file("${PROJECT_SOURCE_DIR}/cmake/whereon.pc.in" whereon.pc @ONLY)
install(FILES "${PROJECT_BINARY_DIR}/whereon.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
install(EXPORT whereon NAMESPACE whereon:: FILE whereonConfig.cmake DESTINATION "${package_dir}")
# As the soname, which has the major and the minor version.
write_basic_package_version_file("${PROJECT_BINARY_DIR}/whereonConfigVersion.cmake"
                                 COMPATIBILITY SameMinorVersion)
install(FILES "${PROJECT_BINARY_DIR}/whereonConfigVersion.cmake" DESTINATION "${package_dir}")
