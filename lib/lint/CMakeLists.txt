add_subdirectory(workers)
add_subdirectory(fix)

tilecheck_library(lint
  SOURCES
    fixing.cpp
    kernel_check.cpp
    kernel_selection.cpp
    layout.cpp
    linking.cpp
    lint.cpp
    merge.cpp
    name_index.cpp
    site_check.cpp
    site_plans.cpp
    verdict.cpp
  USES tilecheck_plan tilecheck_report
  PARTS tilecheck_lint_fix tilecheck_lint_workers tilecheck_prover tilecheck_trial
)
