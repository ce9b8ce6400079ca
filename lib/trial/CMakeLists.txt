add_subdirectory(context)
add_subdirectory(checks)

tilecheck_library(trial
  SOURCES
    cures.cpp
    faults.cpp
    global_search.cpp
    loops.cpp
    made_up_memory.cpp
    pilot.cpp
    provenance.cpp
    racing_loads.cpp
    severity.cpp
    tensor_maps.cpp
    trial_arguments.cpp
    trial_log.cpp
    trial_observer.cpp
    trial_run.cpp
    trial_runner.cpp
    trial_search.cpp
  USES tilecheck_trial_checks
  SHARES
)
