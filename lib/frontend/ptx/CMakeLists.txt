tilecheck_library(frontend_ptx
  SOURCES
    ptx_input.cpp
  IMPLEMENTS frontend
  USES tilecheck_symbolic tilecheck_toolchain tilecheck_ptx
  PARTS tilecheck_check tilecheck_frontend_host
)
