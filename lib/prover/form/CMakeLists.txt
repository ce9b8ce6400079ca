tilecheck_library(prover_form
  SOURCES
    dependence.cpp
    free_data.cpp
    inline_ptx.cpp
    local_members.cpp
    pipeline_ptx.cpp
    polls.cpp
    preparation.cpp
    relayed_data.cpp
    settled_loads.cpp
    translate.cpp
    translate_assembly.cpp
    translate_calls.cpp
    translate_pipelines.cpp
    variation.cpp
  IMPLEMENTS prover
  USES tilecheck_frontend
  PARTS tilecheck_llvm
  SHARES
)
# This is not where the time goes, and it is slow to optimise.
target_compile_options(tilecheck_prover_form PRIVATE -O1)
