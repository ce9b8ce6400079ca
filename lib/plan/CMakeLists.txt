tilecheck_library(plan
  SOURCES
    launch_limits.cpp
    overrides.cpp
    trial_plan.cpp
    value_search.cpp
  USES tilecheck_frontend
)
