include(CMakePackageConfigHelpers)

set(package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/whereon")

if(WHEREON_ORT STREQUAL "system")
  cmake_path(GET WHEREON_ORT_LINK PARENT_PATH linked_dir)
  set_property(TARGET whereon whereon_command APPEND PROPERTY INSTALL_RPATH "${linked_dir}")
  # Else CMake pads the build tree's run path with an empty entry, which is the working directory.
  set_property(TARGET whereon whereon_command PROPERTY BUILD_WITH_INSTALL_RPATH ON)
endif()

install(TARGETS whereon_command)
install(PROGRAMS ${WHEREON_BACKEND_FILES} ${WHEREON_ZLIB_DLL} DESTINATION "${WHEREON_BUNDLE_DESTINATION}")
install(FILES "${PROJECT_SOURCE_DIR}/LICENSE" TYPE DOC)
if(WHEREON_ORT STREQUAL "bundled")
  install(PROGRAMS ${WHEREON_BUNDLED_FILES} DESTINATION "${WHEREON_BUNDLE_DESTINATION}")
  install(FILES ${WHEREON_BUNDLED_NOTICES} DESTINATION "${CMAKE_INSTALL_DOCDIR}/onnxruntime")
endif()

if(SKBUILD) # a wheel has the module in place of the library
  return()
endif()

set(completions "${PROJECT_SOURCE_DIR}/src/cli/completions")
install(FILES "${completions}/whereon.bash" DESTINATION "${CMAKE_INSTALL_DATADIR}/bash-completion/completions" RENAME whereon)
install(FILES "${completions}/whereon.zsh" DESTINATION "${CMAKE_INSTALL_DATADIR}/zsh/site-functions" RENAME _whereon)
install(FILES "${completions}/whereon.fish" DESTINATION "${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d")

install(TARGETS whereon EXPORT whereon FILE_SET HEADERS)
file(RELATIVE_PATH lib_to_include "${CMAKE_INSTALL_FULL_LIBDIR}" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
configure_file("${PROJECT_SOURCE_DIR}/cmake/whereon.pc.in" whereon.pc @ONLY)
install(FILES "${PROJECT_BINARY_DIR}/whereon.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
install(EXPORT whereon NAMESPACE whereon:: FILE whereonConfig.cmake DESTINATION "${package_dir}")
write_basic_package_version_file("${PROJECT_BINARY_DIR}/whereonConfigVersion.cmake"
                                 COMPATIBILITY SameMajorVersion)
install(FILES "${PROJECT_BINARY_DIR}/whereonConfigVersion.cmake" DESTINATION "${package_dir}")
