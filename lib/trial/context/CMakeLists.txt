tilecheck_library(trial_context
  SOURCES
    trial_context.cpp
  USES tilecheck_check tilecheck_plan
  SHARES
)
