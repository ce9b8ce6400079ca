find_package(doctest REQUIRED)

add_library(unit_main OBJECT main.cpp)
target_link_libraries(unit_main PUBLIC doctest::doctest)
target_compile_definitions(unit_main PUBLIC TILECHECK_TEST_DATA="${PROJECT_SOURCE_DIR}/tests/data")
# Tests are quick to run and slow to optimise.
add_compile_options(-O0)

# unit_test(core SOURCES a_test.cpp USES tilecheck_core) makes the program and the test unit_core.
function(unit_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;USES")
  add_executable(unit_${name} ${arg_SOURCES})
  target_link_libraries(unit_${name} PRIVATE unit_main ${arg_USES})
  add_test(NAME unit_${name} COMMAND unit_${name})
endfunction()

unit_test(core SOURCES banks_test.cpp core_test.cpp USES tilecheck_core)
if(TILECHECK_ANALYZER)
  unit_test(launches SOURCES launches_test.cpp symbolic_test.cpp trial_plan_test.cpp USES tilecheck_frontend tilecheck_plan)
  unit_test(prover SOURCES prover_test.cpp USES tilecheck_check tilecheck_prover)
endif()
unit_test(simulator
  SOURCES checkers_test.cpp displacement_test.cpp executor_test.cpp race_reference_test.cpp repeat_test.cpp hopper_test.cpp
  USES tilecheck_check)
unit_test(tools SOURCES gpu_test.cpp report_test.cpp toolchain_test.cpp USES tilecheck_runtime)
