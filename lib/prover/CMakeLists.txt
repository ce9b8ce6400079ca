add_subdirectory(form)
add_subdirectory(trace)
add_subdirectory(obligations)

tilecheck_library(prover
  SOURCES
    block_family.cpp
    block_proof.cpp
    cases.cpp
    counterexample.cpp
    layout_conditions.cpp
    periods.cpp
    prover.cpp
    relays.cpp
    size_conditions.cpp
  USES tilecheck_plan
  PARTS tilecheck_prover_obligations
)
