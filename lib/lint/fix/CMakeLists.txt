tilecheck_library(lint_fix
  SOURCES
    edits.cpp
    fixer.cpp
  IMPLEMENTS lint
  USES tilecheck_report tilecheck_trial_context
  SHARES
)
