tilecheck_library(frontend_mark
  SOURCES
    device_module.cpp
    kernel_reach.cpp
    lowering.cpp
    marking.cpp
    module_copy.cpp
    tile_copies.cpp
    undefined_functions.cpp
  IMPLEMENTS frontend
  USES tilecheck_symbolic tilecheck_toolchain
  PARTS tilecheck_llvm
  SHARES
)
