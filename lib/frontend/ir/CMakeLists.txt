tilecheck_library(frontend_ir
  SOURCES
    description.cpp
    julia_runtime.cpp
    read_ir.cpp
    shared_arrays.cpp
    source_names.cpp
  IMPLEMENTS frontend
  USES tilecheck_symbolic tilecheck_toolchain
  PARTS tilecheck_frontend_host tilecheck_frontend_mark tilecheck_llvm nlohmann_json::nlohmann_json
)
