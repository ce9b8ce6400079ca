add_subdirectory(race)

file(GLOB rule_sources CONFIGURE_DEPENDS rules/*.cpp)
tilecheck_library(check
  SOURCES
    bank_advice.cpp
    bank_counter.cpp
    call_chains.cpp
    checked_launch.cpp
    checkers.cpp
    cluster_scopes.cpp
    dropped_loads.cpp
    fault.cpp
    hazard.cpp
    launch_observer.cpp
    launch_runs.cpp
    mbarrier_lifetimes.cpp
    mbarrier_phases.cpp
    named_barriers.cpp
    names.cpp
    partial_values.cpp
    product_registers.cpp
    remote_accesses.cpp
    rule_table.cpp
    sector_counter.cpp
    tensor_map_fences.cpp
    tile_shape.cpp
    tracer.cpp
    traffic_report.cpp
    value_tracker.cpp
    view_table.cpp
    word_banks.cpp
    ${rule_sources}
  IMPLEMENTS rules
  USES tilecheck_race
)
# For the headers that compile code once for each vector target.
set_source_files_properties(word_banks.cpp PROPERTIES INCLUDE_DIRECTORIES ${PROJECT_SOURCE_DIR}/sim/exec)

# The table of rules alone, for those that name a rule and must not see the simulator.
add_library(tilecheck_rules INTERFACE)
target_include_directories(tilecheck_rules INTERFACE ${PROJECT_BINARY_DIR}/headers/rules/include)
target_link_libraries(tilecheck_rules INTERFACE tilecheck_core $<LINK_ONLY:tilecheck_check>)
