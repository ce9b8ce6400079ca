find_path(Z3_INCLUDE_DIR z3++.h REQUIRED)
find_library(Z3_LIBRARY z3 REQUIRED)

tilecheck_library(symbolic
  SOURCES
    build.cpp
    inspect.cpp
    integers.cpp
    range.cpp
    remainders.cpp
    solver.cpp
    term.cpp
)
target_include_directories(tilecheck_symbolic SYSTEM PRIVATE ${Z3_INCLUDE_DIR})
target_link_libraries(tilecheck_symbolic PRIVATE ${Z3_LIBRARY})
