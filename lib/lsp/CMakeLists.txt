tilecheck_library(lsp
  SOURCES background_check.cpp capabilities.cpp positions.cpp presenter.cpp server.cpp transport.cpp uris.cpp
          workspace.cpp
  USES tilecheck_lint tilecheck_project
)
target_link_libraries(tilecheck_lsp PRIVATE nlohmann_json::nlohmann_json)
# The time goes in the checks, and JSON's templates are slow to optimise.
target_compile_options(tilecheck_lsp PRIVATE -O1)
set_source_files_properties(server.cpp PROPERTIES COMPILE_DEFINITIONS TILECHECK_VERSION="${PROJECT_VERSION}")
