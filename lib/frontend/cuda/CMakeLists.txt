set(entries "")
foreach(header nvcc_compat.cuh cublas_stand_in.cuh torch_stand_in.cuh)
  file(READ builtin/${header} text)
  string(APPEND entries "{\"${header}\", R\"header(${text})header\"},\n")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS builtin/${header})
endforeach()
# stand_in(a.cuh x.h y.h) has a.cuh read where x.h or y.h is not found.
function(stand_in header)
  foreach(name ${ARGN})
    string(APPEND entries "{\"stand_ins/${name}\", \"#include </tilecheck-builtin/${header}>\"},\n")
  endforeach()
  set(entries "${entries}" PARENT_SCOPE)
endfunction()
stand_in(cublas_stand_in.cuh cublas_v2.h cublasLt.h)
stand_in(torch_stand_in.cuh ATen/ATen.h ATen/Dispatch.h ATen/cuda/CUDAContext.h c10/cuda/CUDAGuard.h c10/cuda/CUDAStream.h
  torch/all.h torch/extension.h torch/torch.h torch/types.h)
configure_file(builtin_headers.cpp.in builtin_headers.cpp @ONLY)

tilecheck_library(frontend_cuda
  SOURCES
    ${CMAKE_CURRENT_BINARY_DIR}/builtin_headers.cpp
    device_source.cpp
    function_survey.cpp
    parse.cpp
    preamble.cpp
  IMPLEMENTS frontend
  USES tilecheck_symbolic tilecheck_toolchain
  PARTS tilecheck_frontend_edit tilecheck_frontend_host tilecheck_frontend_mark tilecheck_llvm
)
# Clang finds its own headers and the C++ library from where its driver lies. The driver is never run.
set_source_files_properties(parse.cpp PROPERTIES COMPILE_DEFINITIONS TILECHECK_CLANG="${LLVM_TOOLS_BINARY_DIR}/clang++")
