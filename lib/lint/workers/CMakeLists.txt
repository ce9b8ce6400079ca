tilecheck_library(lint_workers
  SOURCES
    result_cache.cpp
    watchdog.cpp
    worker_pool.cpp
  IMPLEMENTS lint
  USES tilecheck_plan tilecheck_report
  SHARES
)
