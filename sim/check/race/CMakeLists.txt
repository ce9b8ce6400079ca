tilecheck_library(race
  SOURCES
    ordering.cpp
    race_detector.cpp
    signals.cpp
    stamps.cpp
    visitor_table.cpp
  USES tilecheck_exec
  SHARES
)
# For the headers that compile code once for each vector target.
target_include_directories(tilecheck_race PRIVATE ../../exec)
