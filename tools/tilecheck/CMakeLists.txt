# Apart from the program, for the fuzzers.
tilecheck_library(arguments SOURCES arrays.cpp kernel_arguments.cpp USES tilecheck_exec tilecheck_toolchain)

add_executable(tilecheck
  checking_command.cpp
  command_line.cpp
  compare_command.cpp
  crosscheck_command.cpp
  explain_command.cpp
  kernel_run.cpp
  main.cpp
  orphans.cpp
  output_checks.cpp
  program_run.cpp
  python_scripts.cpp
  run_command.cpp
  sim_command.cpp
  simulation_options.cpp
)
target_link_libraries(tilecheck PRIVATE tilecheck_arguments tilecheck_project tilecheck_runtime CLI11::CLI11 Threads::Threads)
add_dependencies(tilecheck stand_ins)
install(TARGETS tilecheck DESTINATION bin)
set_source_files_properties(main.cpp PROPERTIES COMPILE_DEFINITIONS TILECHECK_VERSION="${PROJECT_VERSION}")

# With TILECHECK_LLVM_VERSION defined, main.cpp offers `lint`.
if(TILECHECK_ANALYZER)
  find_package(LLVM REQUIRED CONFIG)
  target_sources(tilecheck PRIVATE
    changed_files.cpp layout_command.cpp lint_command.cpp lsp_command.cpp merge_command.cpp source_command.cpp)
  target_link_libraries(tilecheck PRIVATE tilecheck_lint tilecheck_lsp)
  set_property(SOURCE main.cpp APPEND PROPERTY COMPILE_DEFINITIONS TILECHECK_LLVM_VERSION="${LLVM_PACKAGE_VERSION}")
endif()
