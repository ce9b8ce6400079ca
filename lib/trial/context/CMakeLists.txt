tilecheck_library(trial_context
  SOURCES
    call_chains.cpp
    trial_context.cpp
    trial_fault.cpp
    view_table.cpp
  USES tilecheck_check tilecheck_plan
  SHARES
)
