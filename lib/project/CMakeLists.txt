find_package(tomlplusplus REQUIRED)

tilecheck_library(project
  SOURCES baseline.cpp build.cpp held_verdicts.cpp nolint.cpp policy.cpp project_file.cpp shared_policy.cpp
  USES tilecheck_report tilecheck_toolchain
)
target_link_libraries(tilecheck_project PRIVATE nlohmann_json::nlohmann_json tomlplusplus::tomlplusplus)
