tilecheck_library(frontend_host
  SOURCES
    arithmetic.cpp
    calls.cpp
    cuda_runtime.cpp
    device_properties.cpp
    expressions.cpp
    find_launches.cpp
    memory.cpp
    objects.cpp
    program.cpp
    site_list.cpp
    source_place.cpp
    standard_library.cpp
    statements.cpp
  IMPLEMENTS frontend
  USES tilecheck_symbolic tilecheck_toolchain
  PARTS tilecheck_frontend_mark tilecheck_llvm
  SHARES
)
