add_subdirectory(form)
add_subdirectory(trace)
add_subdirectory(obligations)

tilecheck_library(prover
  SOURCES
    block_proof.cpp
    prover.cpp
  USES tilecheck_plan
  PARTS tilecheck_prover_obligations
)
