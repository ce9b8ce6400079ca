find_package(Clang REQUIRED CONFIG)
if(NOT LLVM_VERSION_MAJOR EQUAL 22)
  message(FATAL_ERROR "The analyzer needs Clang 22, not ${LLVM_VERSION}; or set -DTILECHECK_ANALYZER=OFF")
endif()

# For the few targets whose sources include Clang's or LLVM's headers.
add_library(tilecheck_llvm INTERFACE)
target_include_directories(tilecheck_llvm SYSTEM INTERFACE ${LLVM_INCLUDE_DIRS} ${CLANG_INCLUDE_DIRS})
target_link_libraries(tilecheck_llvm INTERFACE clang-cpp LLVM)

# The time goes in Clang's own libraries, so optimising this code further only slows the build.
add_compile_options(-O1)
add_subdirectory(mark)
add_subdirectory(edit)
add_subdirectory(host)
add_subdirectory(cuda)
add_subdirectory(ir)
add_subdirectory(ptx)

add_library(tilecheck_frontend INTERFACE)
target_link_libraries(tilecheck_frontend INTERFACE
  tilecheck_frontend_cuda tilecheck_frontend_edit tilecheck_frontend_ir tilecheck_frontend_ptx)
