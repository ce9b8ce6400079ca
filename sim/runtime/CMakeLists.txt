tilecheck_library(runtime
  SOURCES launch_origin.cpp launcher.cpp replay.cpp session.cpp settings.cpp
  USES tilecheck_check tilecheck_gpu tilecheck_report tilecheck_toolchain
  PARTS nlohmann_json::nlohmann_json
)
add_subdirectory(device)
add_subdirectory(cudart)
add_subdirectory(driver)
add_subdirectory(cublas)
add_subdirectory(c_api)
add_subdirectory(loader)
