tilecheck_library(trial_scene
  SOURCES
    call_chains.cpp
    scene.cpp
    suspect.cpp
    view_table.cpp
  USES tilecheck_check tilecheck_plan
  SHARES
)
