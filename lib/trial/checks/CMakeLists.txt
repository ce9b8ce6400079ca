tilecheck_library(trial_checks
  SOURCES
    bank_advice.cpp
    barrier_finder.cpp
    bounds_finder.cpp
    hazard_wording.cpp
    tile_reloads.cpp
    usage_wording.cpp
    view_overlaps.cpp
  USES tilecheck_trial_context
  SHARES
)
