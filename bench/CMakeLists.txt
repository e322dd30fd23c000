add_executable(whereon_bench EXCLUDE_FROM_ALL overhead.cpp)
target_link_libraries(whereon_bench PRIVATE whereon whereon_onnxruntime-headers ${CMAKE_DL_LIBS})
