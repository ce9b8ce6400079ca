# tilecheck's own C API.
tilecheck_library(c_api SOURCES c_api.cpp host.cpp USES tilecheck_device tilecheck_project)
install(FILES ${PROJECT_SOURCE_DIR}/include/tilecheck/runtime/c_api.h DESTINATION include/tilecheck/runtime)
