// As cublas_stand_in.cuh, for cuSOLVER.
#pragma once

typedef struct cusolverDnContext *cusolverDnHandle_t;
enum cusolverStatus_t { CUSOLVER_STATUS_SUCCESS };
