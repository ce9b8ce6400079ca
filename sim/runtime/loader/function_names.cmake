# The functions that NVIDIA's libraries export, sorted: runtime13_names, runtime12_names, driver_names and blas_names.

function(read_exports result library)
  execute_process(COMMAND ${CMAKE_NM} --dynamic --defined-only ${library} OUTPUT_VARIABLE symbols COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX MATCHALL " T _*cu[A-Za-z0-9_]+" names "${symbols}")
  list(TRANSFORM names REPLACE " T " "")
  set(${result} ${names} PARENT_SCOPE)
endfunction()

find_library(CUDA_DRIVER_STUB cuda HINTS ${CUDAToolkit_LIBRARY_DIR} ${CUDAToolkit_TARGET_DIR}/lib PATH_SUFFIXES stubs REQUIRED)
read_exports(runtime13_names ${CUDA_cudart_LIBRARY})
read_exports(driver_names ${CUDA_DRIVER_STUB})

set(names EventElapsedTime_v2 GetDeviceProperties_v2 GraphAddDependencies_v2 GraphAddNode_v2 GraphGetEdges_v2
  GraphNodeGetDependencies_v2 GraphNodeGetDependentNodes_v2 GraphRemoveDependencies_v2 LaunchCooperativeKernelMultiDevice
  MemAdvise_v2 SetDoubleForDevice SetDoubleForHost ThreadExit ThreadGetCacheConfig ThreadGetLimit ThreadSetCacheConfig
  ThreadSetLimit ThreadSynchronize)
foreach(name MemPrefetchAsync_v2 SignalExternalSemaphoresAsync_v2 StreamGetCaptureInfo_v2 StreamGetCaptureInfo_v3
    StreamUpdateCaptureDependencies_v2 WaitExternalSemaphoresAsync_v2)
  list(APPEND names ${name} ${name}_ptsz)
endforeach()
list(TRANSFORM names PREPEND cuda)
set(runtime12_names ${runtime13_names} ${names})
# No header of CUDA 12 calls it by this name, which is there for CUDA 11's smaller structure.
list(REMOVE_ITEM runtime12_names cudaGetDeviceProperties)

# cuBLAS need not be installed, but its names follow those of BLAS.
set(names)
foreach(type S D C Z)
  foreach(routine axpy copy dot dotc dotu nrm2 asum rot rotg rotm rotmg scal swap gbmv gemv ger gerc geru hbmv hemv her her2
      hpmv hpr hpr2 sbmv spmv spr spr2 symv syr syr2 tbmv tbsv tpmv tpsv trmv trsv gemm hemm herk her2k symm syrk syr2k trmm trsm)
    list(APPEND names ${type}${routine}_v2)
  endforeach()
  foreach(routine geam dgmm bdmm gemmEx gemm3m gemmBatched gemmStridedBatched gemmGroupedBatched gemvBatched
      gemvStridedBatched gelsBatched geqrfBatched getrfBatched getriBatched getrsBatched matinvBatched trsmBatched herkx syrkx
      tpttr trttp)
    list(APPEND names ${type}${routine})
  endforeach()
  string(TOLOWER ${type} letter)
  list(APPEND names I${letter}amax_v2 I${letter}amin_v2)
endforeach()
foreach(types HSH HSS TSS TST)
  list(APPEND names ${types}gemvBatched ${types}gemvStridedBatched)
endforeach()
list(APPEND names Scasum_v2 Dzasum_v2 Scnrm2_v2 Dznrm2_v2 Csscal_v2 Zdscal_v2 Csrot_v2 Zdrot_v2 Cgemm3mBatched Cgemm3mEx
  Cgemm3mStridedBatched CherkEx Cherk3mEx CsyrkEx Csyrk3mEx Hgemm HgemmBatched HgemmStridedBatched AsumEx AxpyEx CopyEx DotEx
  DotcEx IamaxEx IaminEx Nrm2Ex RotEx RotgEx RotmEx RotmgEx ScalEx SwapEx GemmEx GemmBatchedEx GemmStridedBatchedEx
  GemmGroupedBatchedEx GetMatrix SetMatrix GetVector SetVector GetMatrixAsync SetMatrixAsync GetVectorAsync SetVectorAsync)
list(TRANSFORM names APPEND _64 OUTPUT_VARIABLE wide_names)
foreach(setting AtomicsMode EnvironmentMode EmulationSpecialValuesSupport EmulationStrategy FixedPointEmulationMantissaBitCountPointer
    FixedPointEmulationMantissaBitOffset FixedPointEmulationMantissaControl FixedPointEmulationMaxMantissaBitCount
    LoggerCallback MathMode PointerMode_v2 SmCountTarget Stream_v2)
  list(APPEND names Get${setting} Set${setting})
endforeach()
set(blas_names ${names} ${wide_names} Create_v2 Destroy_v2 GetCudartVersion GetProperty GetStatusName GetStatusString
  GetVersion_v2 Init LoggerConfigure SetWorkspace_v2 Xerbla XtCreate)
list(TRANSFORM blas_names PREPEND cublas)

foreach(list runtime13_names runtime12_names driver_names blas_names)
  list(SORT ${list})
endforeach()
