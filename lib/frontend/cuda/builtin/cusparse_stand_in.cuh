// As cublas_stand_in.cuh, for cuSPARSE. Each library is installed by itself.
#pragma once

typedef struct cusparseContext *cusparseHandle_t;
enum cusparseStatus_t { CUSPARSE_STATUS_SUCCESS };
