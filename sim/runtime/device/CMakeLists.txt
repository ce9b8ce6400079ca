# The simulated device, which every API of this folder's siblings acts on.
find_library(LZ4_LIBRARY lz4 REQUIRED)
find_library(ZSTD_LIBRARY zstd REQUIRED)
tilecheck_library(device SHARES
  SOURCES allocations.cpp call_stack.cpp device.cpp device_code.cpp fat_binary.cpp graph.cpp kernel_call.cpp registry.cpp
    reporter.cpp resources.cpp streams.cpp transfers.cpp
  USES tilecheck_runtime CUDA::toolkit
  PARTS ${LZ4_LIBRARY} ${ZSTD_LIBRARY} ${CMAKE_DL_LIBS} Threads::Threads
)
