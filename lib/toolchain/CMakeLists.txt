find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
# nvcc drives GCC, whichever compiler builds tilecheck. One that was installed beside nvcc comes first.
find_program(TILECHECK_HOST_COMPILER NAMES ${CMAKE_SYSTEM_PROCESSOR}-conda-linux-gnu-g++ g++ NAMES_PER_DIR
  HINTS ${CUDAToolkit_BIN_DIR} DOC "The C++ compiler that nvcc drives")

tilecheck_library(toolchain
  SOURCES build_cache.cpp compile_database.cpp compile_options.cpp files.cpp globs.cpp includes.cpp nvcc.cpp
    option_table.cpp process.cpp ptxas.cpp pytorch.cpp toolkit.cpp
  USES tilecheck_core
)
target_include_directories(tilecheck_toolchain SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
target_link_libraries(tilecheck_toolchain PRIVATE nlohmann_json::nlohmann_json)
set_source_files_properties(toolkit.cpp PROPERTIES COMPILE_DEFINITIONS
  "TILECHECK_NVCC=\"${CUDAToolkit_BIN_DIR}/nvcc\";TILECHECK_HOST_COMPILER=\"${TILECHECK_HOST_COMPILER}\"")
