tilecheck_library(trial_checks
  SOURCES
    absent_threads.cpp
    bank_sampler.cpp
    global_accesses.cpp
    repairs.cpp
    subscripts.cpp
    tile_reloads.cpp
  USES tilecheck_trial_context
  SHARES
)
