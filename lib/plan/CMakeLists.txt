tilecheck_library(plan
  SOURCES
    blocks.cpp
    certainty.cpp
    launch_limits.cpp
    overrides.cpp
    trial_plan.cpp
    value_search.cpp
    variants.cpp
  USES tilecheck_frontend tilecheck_rules
)
