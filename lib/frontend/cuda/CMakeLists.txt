set(entries "")
foreach(header nvcc_compat.cuh cublas_stand_in.cuh cusolver_stand_in.cuh cusparse_stand_in.cuh
    torch_numbers_stand_in.cuh torch_stand_in.cuh)
  file(READ builtin/${header} text)
  string(APPEND entries "{\"${header}\", R\"header(${text})header\"},\n")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS builtin/${header})
endforeach()
# stand_in(cuda a.cuh x.h y.h) has a.cuh read where x.h or y.h is not found, if the folder cuda is searched.
function(stand_in folder header)
  foreach(name ${ARGN})
    string(APPEND entries "{\"stand_ins/${folder}/${name}\", \"#include </tilecheck-builtin/${header}>\"},\n")
  endforeach()
  set(entries "${entries}" PARENT_SCOPE)
endfunction()
stand_in(cuda cublas_stand_in.cuh cublas_v2.h cublasLt.h)
stand_in(cuda cusolver_stand_in.cuh cusolver_common.h cusolverDn.h)
stand_in(cuda cusparse_stand_in.cuh cusparse.h)
# Clang includes the first in every file, and a PyTorch for CPUs lacks the second. Nothing is needed of either.
string(APPEND entries "{\"stand_ins/cuda/curand_mtgp32_kernel.h\", \"\"},\n")
string(APPEND entries "{\"stand_ins/cuda/c10/cuda/impl/cuda_cmake_macros.h\", \"\"},\n")
stand_in(pytorch torch_stand_in.cuh
  ATen/AccumulateType.h ATen/ATen.h ATen/core/Tensor.h ATen/cuda/Atomic.cuh ATen/cuda/CUDAContext.h
  ATen/cuda/Exceptions.h ATen/DeviceGuard.h ATen/Dispatch.h ATen/OpMathType.h ATen/Tensor.h c10/core/ScalarType.h
  c10/cuda/CUDAException.h c10/cuda/CUDAGuard.h c10/cuda/CUDAStream.h c10/macros/Macros.h c10/util/BFloat16.h
  c10/util/complex.h c10/util/Exception.h c10/util/Float8_e4m3fn.h c10/util/Float8_e5m2.h c10/util/Half.h
  c10/util/Optional.h THC/THCAtomics.cuh torch/all.h torch/custom_class.h torch/extension.h torch/library.h
  torch/python.h torch/script.h torch/torch.h torch/types.h)
configure_file(builtin_headers.cpp.in builtin_headers.cpp @ONLY)

tilecheck_library(frontend_cuda
  SOURCES
    ${CMAKE_CURRENT_BINARY_DIR}/builtin_headers.cpp
    compile_errors.cpp
    compiler.cpp
    device_source.cpp
    function_survey.cpp
    nvcc_dialect.cpp
    nvcc_macros.cpp
    parse.cpp
    preamble.cpp
    source_outline.cpp
    targets.cpp
    user_text.cpp
  IMPLEMENTS frontend
  USES tilecheck_symbolic tilecheck_toolchain
  PARTS tilecheck_frontend_edit tilecheck_frontend_host tilecheck_frontend_mark tilecheck_llvm
)
# Clang finds its own headers and the C++ library from where its driver lies. The driver is never run.
set_source_files_properties(compiler.cpp PROPERTIES
  COMPILE_DEFINITIONS TILECHECK_CLANG="${LLVM_TOOLS_BINARY_DIR}/clang++")
