tilecheck_library(report
  SOURCES changes.cpp characters.cpp comparison.cpp costs.cpp github.cpp html.cpp json.cpp pictures.cpp sarif.cpp
          sarif_text.cpp sources.cpp summary.cpp terminal.cpp text.cpp
  USES tilecheck_rules
)
target_link_libraries(tilecheck_report PRIVATE nlohmann_json::nlohmann_json)
set_source_files_properties(sarif.cpp PROPERTIES COMPILE_DEFINITIONS TILECHECK_VERSION="${PROJECT_VERSION}")
