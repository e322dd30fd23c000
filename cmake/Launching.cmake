# What a launcher puts under a program. The folder preload goes on search paths, and so holds nothing
# else. Only Linux has exec.

set(preload_source "${PROJECT_SOURCE_DIR}/src/preload")
configure_file("${preload_source}/sitecustomize.py" "${WHEREON_BUNDLE_DIR}/preload/sitecustomize.py" COPYONLY)
install(FILES "${preload_source}/sitecustomize.py" DESTINATION "${WHEREON_BUNDLE_DESTINATION}/preload")
if(NOT WHEREON_OS STREQUAL "linux")
  return()
endif()

whereon_part(preload EXCEPT "." USES table)
add_library(whereon_stand_in MODULE "${preload_source}/stand_in.cpp")
target_link_libraries(whereon_stand_in PRIVATE whereon_preload whereon_static)
target_link_options(whereon_stand_in PRIVATE "LINKER:--version-script,${PROJECT_SOURCE_DIR}/cmake/stand_in.map"
                    -Wl,--as-needed)

add_library(whereon_preloaded MODULE "${preload_source}/preload.cpp")
target_include_directories(whereon_preloaded PRIVATE "${PROJECT_BINARY_DIR}/parts/preload")
target_link_libraries(whereon_preloaded PRIVATE whereon_onnxruntime-headers Threads::Threads ${CMAKE_DL_LIBS})
target_compile_definitions(whereon_preloaded PRIVATE "WHEREON_STAND_IN=\"$<TARGET_FILE_NAME:whereon_stand_in>\"")
target_compile_options(whereon_preloaded PRIVATE -O2 -fno-sanitize=all -fno-exceptions -U_GLIBCXX_ASSERTIONS)
target_link_options(whereon_preloaded PRIVATE -fno-sanitize=all -Wl,--as-needed LINKER:-Bsymbolic)
set_target_properties(whereon_preloaded PROPERTIES OUTPUT_NAME whereon_preload
                      LIBRARY_OUTPUT_DIRECTORY "$<1:${WHEREON_BUNDLE_DIR}/preload>")

add_dependencies(whereon_command whereon_stand_in whereon_preloaded)
target_compile_definitions(whereon_cli PRIVATE "WHEREON_PRELOAD_FOLDER=\"${WHEREON_BIN_TO_LIB}/whereon/preload\"")
install(TARGETS whereon_stand_in DESTINATION "${CMAKE_INSTALL_LIBDIR}")
install(TARGETS whereon_preloaded DESTINATION "${WHEREON_BUNDLE_DESTINATION}/preload")
