tilecheck_library(prover_obligations
  SOURCES
    address_parts.cpp
    alignment.cpp
    barriers.cpp
    bounds.cpp
    equal_stores.cpp
    footprints.cpp
    races.cpp
    views.cpp
  USES tilecheck_prover_trace
  SHARES
)
