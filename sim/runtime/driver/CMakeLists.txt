# The CUDA Driver API. Most of it translates to the Runtime API.
file(STRINGS ${CUDAToolkit_TARGET_DIR}/include/cuda.h errors REGEX "^ *CUDA_(SUCCESS|ERROR_[A-Z0-9_]+) *= *[0-9]+")
list(TRANSFORM errors REPLACE "^ *([A-Z0-9_]+).*" "case \\1: return \"\\1\"")
list(JOIN errors ";\n" cases)
file(CONFIGURE OUTPUT error_names.inc CONTENT "${cases};\n")

tilecheck_library(driver
  SOURCES contexts.cpp devices.cpp graphs.cpp kernels.cpp linking.cpp memory.cpp modules.cpp streams.cpp
  USES tilecheck_cudart
)
target_include_directories(tilecheck_driver PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
