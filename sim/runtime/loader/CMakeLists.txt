# libtilecheck.so holds the device and all its APIs, and exports only tilecheck's own names. The stand-ins, which bear
# the names of NVIDIA's libraries, jump into it through its tables of entry points.
enable_language(ASM)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/tilecheck)
# Under `run`, $ORIGIN is the session's folder, which has links to these libraries and one to their folder.
set(CMAKE_INSTALL_RPATH "$ORIGIN;$ORIGIN/installed/..;$ORIGIN/..")
include(function_names.cmake)
include(entry_points.cmake)

add_custom_target(stand_ins)
# stand_in(LIBRARY VERSION TABLE SYMBOL_VERSION NAMES...)
function(stand_in library version table symbol_version)
  set(target tilecheck_${library}_${version})
  write_jumps(${target}.S ${table} ${ARGN})
  file(CONFIGURE OUTPUT ${target}.map CONTENT "${symbol_version} { global: *; };\n")
  add_library(${target} MODULE ${CMAKE_CURRENT_BINARY_DIR}/${target}.S)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${library} SUFFIX .so.${version} LINKER_LANGUAGE C)
  target_link_libraries(${target} PRIVATE tilecheck_shared)
  target_link_options(${target} PRIVATE -nostartfiles
    LINKER:--as-needed,-soname,lib${library}.so.${version},--version-script=${CMAKE_CURRENT_BINARY_DIR}/${target}.map)
  add_dependencies(stand_ins ${target})
  install(TARGETS ${target} DESTINATION lib/tilecheck)
endfunction()

add_entry_points(tilecheckRuntime13 refuseRuntimeFunction ${runtime13_names})
add_entry_points(tilecheckRuntime12 refuseRuntimeFunction ${runtime12_names})
add_entry_points(tilecheckDriver refuseDriverFunction ${driver_names})
add_entry_points(tilecheckBlas refuseBlasFunction ${blas_names})
write_entry_points(entry_points.cpp)

add_library(tilecheck_shared SHARED bundled_fmt.cpp lookup.cpp nvrtc.cpp redirection.cpp symbol_table.cpp
  ${CMAKE_CURRENT_BINARY_DIR}/entry_points.cpp)
set_target_properties(tilecheck_shared PROPERTIES OUTPUT_NAME tilecheck LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_include_directories(tilecheck_shared PRIVATE .)
# The weak refusals would keep the linker from looking for the real functions in an archive.
target_link_libraries(tilecheck_shared PRIVATE
  "$<LINK_LIBRARY:WHOLE_ARCHIVE,tilecheck_c_api,tilecheck_cublas,tilecheck_driver,tilecheck_cudart>")
set_target_properties(tilecheck_shared PROPERTIES LINK_LIBRARY_OVERRIDE_tilecheck_cudart WHOLE_ARCHIVE)
# The program may use an older C++ library than ours, so this one carries its own and shows nothing of it.
target_link_options(tilecheck_shared PRIVATE -static-libstdc++
  LINKER:--as-needed,--no-undefined,-Bsymbolic,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
install(TARGETS tilecheck_shared DESTINATION lib/tilecheck)

stand_in(cudart 13 tilecheckRuntime13 libcudart.so.13 ${runtime13_names})
stand_in(cudart 12 tilecheckRuntime12 libcudart.so.12 ${runtime12_names})
stand_in(cublas 13 tilecheckBlas libcublas.so.13 ${blas_names})
stand_in(cublas 12 tilecheckBlas libcublas.so.12 ${blas_names})
stand_in(cuda 1 tilecheckDriver "" ${driver_names})
target_sources(tilecheck_cuda_1 PRIVATE hooks.S)
