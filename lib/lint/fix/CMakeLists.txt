tilecheck_library(lint_fix
  SOURCES
    configuration.cpp
    draft.cpp
    edits.cpp
    fixer.cpp
  IMPLEMENTS lint
  USES tilecheck_report tilecheck_trial_context
  SHARES
)
