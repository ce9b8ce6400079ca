# The CUDA Runtime API.
add_executable(write_error_table write_error_table.c)
target_link_libraries(write_error_table PRIVATE CUDA::cudart)
set_target_properties(write_error_table PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_custom_command(OUTPUT error_table.c COMMAND write_error_table error_table.c DEPENDS write_error_table)

tilecheck_library(cudart
  SOURCES capture.cpp copies.cpp cuda12.cpp devices.cpp graph_nodes.cpp graphs.cpp kernels.cpp launches.cpp libraries.cpp
    memory.cpp registration.cpp streams.cpp ${CMAKE_CURRENT_BINARY_DIR}/error_table.c
  USES tilecheck_device
)
