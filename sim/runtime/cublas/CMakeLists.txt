# The matrix products of cuBLAS, on the host.
tilecheck_library(cublas SOURCES cublas.cpp gemm.cpp USES tilecheck_device)

# `tilecheck run FILE.cu` falls back on this header where the toolkit has no cuBLAS.
configure_file(cublas_v2.h ${PROJECT_BINARY_DIR}/share/tilecheck/include/cublas_v2.h COPYONLY)
install(FILES cublas_v2.h DESTINATION share/tilecheck/include)
