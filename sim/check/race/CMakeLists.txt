tilecheck_library(race
  SOURCES
    copy_detector.cpp
    global_detector.cpp
    global_screen.cpp
    grid_ordering.cpp
    kept_bytes.cpp
    launch_footprint.cpp
    ordering.cpp
    race_detector.cpp
    release_graph.cpp
    signals.cpp
    stamps.cpp
    steered_screen.cpp
    visitor_table.cpp
  USES tilecheck_exec
  SHARES
)
# For the headers that compile code once for each vector target.
target_include_directories(tilecheck_race PRIVATE ../../exec)
