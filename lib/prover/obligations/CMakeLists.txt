tilecheck_library(prover_obligations
  SOURCES
    address_parts.cpp
    barriers.cpp
    bounds.cpp
    footprints.cpp
    races.cpp
  USES tilecheck_prover_trace
  SHARES
)
