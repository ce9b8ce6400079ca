tilecheck_library(frontend_host
  SOURCES
    arithmetic.cpp
    c_library.cpp
    calls.cpp
    cuda_runtime.cpp
    destructors.cpp
    device_properties.cpp
    encoding.cpp
    expressions.cpp
    facts.cpp
    find_launches.cpp
    floats.cpp
    foreign_calls.cpp
    launches.cpp
    loops.cpp
    memory.cpp
    objects.cpp
    program.cpp
    pytorch.cpp
    site_list.cpp
    source_place.cpp
    standard_library.cpp
    statements.cpp
    tensor_maps.cpp
    types.cpp
    unknown_code.cpp
  IMPLEMENTS frontend
  USES tilecheck_symbolic tilecheck_toolchain
  PARTS tilecheck_exec tilecheck_frontend_mark tilecheck_llvm
  SHARES
)
