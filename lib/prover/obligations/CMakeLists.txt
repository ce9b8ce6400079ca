tilecheck_library(prover_obligations
  SOURCES
    address_parts.cpp
    alignment.cpp
    barriers.cpp
    bounds.cpp
    footprints.cpp
    races.cpp
    views.cpp
  USES tilecheck_prover_trace
  SHARES
)
