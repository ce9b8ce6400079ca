tilecheck_library(frontend_mark
  SOURCES
    constant_arguments.cpp
    device_linking.cpp
    device_module.cpp
    kernel_reach.cpp
    lowering.cpp
    marking.cpp
    module_copy.cpp
    narrow_offsets.cpp
    neighbours.cpp
    space_tests.cpp
    tile_copies.cpp
    undefined_functions.cpp
  IMPLEMENTS frontend
  USES tilecheck_symbolic tilecheck_toolchain
  PARTS tilecheck_llvm
  SHARES
)
