tilecheck_library(check
  SOURCES
    bank_counter.cpp
    barriers.cpp
    bounds.cpp
    checked_launch.cpp
    checkers.cpp
    extern_arrays.cpp
    hazard.cpp
    race/ordering.cpp
    race/race_detector.cpp
    remote_accesses.cpp
    race/signals.cpp
    race/stamps.cpp
    tracer.cpp
    traffic_report.cpp
    value_tracker.cpp
    race/visitor_table.cpp
    wording.cpp
  USES tilecheck_exec)
# For the headers that compile code once for each vector target.
target_include_directories(tilecheck_check PRIVATE ../exec race)
