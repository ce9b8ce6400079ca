cmake_minimum_required(VERSION 3.25)
project(tilecheck VERSION 0.1.0 LANGUAGES C CXX)

option(TILECHECK_ANALYZER "Build the analyzer, which needs LLVM and Clang" ON)
option(TILECHECK_TESTS "Build the unit tests" ON)
option(TILECHECK_FUZZERS "Build for libFuzzer, under the address and undefined-behaviour sanitizers" OFF)

if(NOT CMAKE_BUILD_TYPE)
  # No NDEBUG: a broken invariant must never pass for a clean result.
  add_compile_options(-O2)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# The libraries also go into the simulated CUDA runtime, a shared object that exports only its API.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
# An installed program looks for its libraries beside it, and then where they were at build time.
set(CMAKE_INSTALL_RPATH "$ORIGIN/../lib")
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
# CMake would pad the build's own path with empty entries, which stand for the folder of the code that is being checked.
set(CMAKE_BUILD_WITH_INSTALL_RPATH ON)
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers)

if(TILECHECK_FUZZERS)
  add_compile_options(-O1 -gline-tables-only -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all)
  add_link_options(-fsanitize=fuzzer-no-link,address,undefined)
endif()

find_package(CLI11 REQUIRED)
find_package(CUDAToolkit 13 REQUIRED)
find_package(fmt REQUIRED)
find_package(hwy REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(Threads REQUIRED)

# tilecheck_library(core SOURCES a.cpp USES other) makes tilecheck_core. A library can include only the headers of those
# that it uses, so dependencies cannot point the wrong way: include/tilecheck/NAME is reached through a link of its own.
#   PARTS        libraries that it uses and does not pass on
#   IMPLEMENTS   the library whose public headers it helps to implement
#   SHARES       its users may include the headers beside its sources
function(tilecheck_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "SHARES" "IMPLEMENTS" "SOURCES;USES;PARTS")
  add_library(tilecheck_${name} STATIC ${arg_SOURCES})
  foreach(owner ${name} ${arg_IMPLEMENTS})
    if(EXISTS ${PROJECT_SOURCE_DIR}/include/tilecheck/${owner})
      set(view ${PROJECT_BINARY_DIR}/headers/${owner}/include)
      file(MAKE_DIRECTORY ${view}/tilecheck)
      file(CREATE_LINK ${PROJECT_SOURCE_DIR}/include/tilecheck/${owner} ${view}/tilecheck/${owner} SYMBOLIC)
      target_include_directories(tilecheck_${name} PUBLIC ${view})
    endif()
  endforeach()
  target_include_directories(tilecheck_${name} PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  if(arg_SHARES)
    target_include_directories(tilecheck_${name} INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
  endif()
  target_link_libraries(tilecheck_${name} PUBLIC fmt::fmt ${arg_USES} PRIVATE ${arg_PARTS})
endfunction()

add_subdirectory(lib/core)
add_subdirectory(lib/report)
add_subdirectory(lib/toolchain)
add_subdirectory(lib/project)
add_subdirectory(sim/ptx)
add_subdirectory(sim/exec)
add_subdirectory(sim/check)
add_subdirectory(sim/gpu)
add_subdirectory(sim/runtime)
if(TILECHECK_ANALYZER)
  add_subdirectory(lib/symbolic)
  add_subdirectory(lib/frontend)
  add_subdirectory(lib/plan)
  add_subdirectory(lib/trial)
  add_subdirectory(lib/prover)
  add_subdirectory(lib/lint)
  add_subdirectory(lib/lsp)
endif()

# Last, as it looks for the libraries above.
add_subdirectory(tools/tilecheck)
add_subdirectory(tools/cmake)
add_subdirectory(tools/python)

if(TILECHECK_TESTS)
  enable_testing()
  add_subdirectory(tests/fuzz)
  add_subdirectory(tests/unit)
endif()
