tilecheck_library(frontend_edit
  SOURCES
    edit_points.cpp
    extents.cpp
    polynomial.cpp
    row_uses.cpp
    source_text.cpp
    uniformity.cpp
  IMPLEMENTS frontend
  USES tilecheck_symbolic tilecheck_toolchain
  PARTS tilecheck_llvm
)
