// Streams and events, whose handles are the runtime's own.
#include "driver.h"

using namespace tilecheck::cuda;

CUresult cuStreamCreate(CUstream *result, unsigned flags) { return via(cudaStreamCreateWithFlags, result, flags); }
CUresult cuStreamCreateWithPriority(CUstream *result, unsigned flags, int priority) {
  return via(cudaStreamCreateWithPriority, result, flags, priority);
}
CUresult cuStreamDestroy(CUstream stream) { return via(cudaStreamDestroy, stream); }
CUresult cuStreamSynchronize(CUstream stream) { return via(cudaStreamSynchronize, stream); }
CUresult cuStreamQuery(CUstream stream) { return via(cudaStreamQuery, stream); }
CUresult cuStreamGetPriority(CUstream stream, int *priority) { return via(cudaStreamGetPriority, stream, priority); }
CUresult cuStreamGetFlags(CUstream stream, unsigned *flags) { return via(cudaStreamGetFlags, stream, flags); }
CUresult cuStreamGetId(CUstream stream, unsigned long long *id) { return via(cudaStreamGetId, stream, id); }
CUresult cuStreamGetDevice(CUstream stream, CUdevice *ordinal) { return via(cudaStreamGetDevice, stream, ordinal); }

CUresult cuStreamGetCtx(CUstream stream, CUcontext *context) {
  return driverCall([&](Device &device) {
    device.streams.find(stream);
    pointee(context) = static_cast<CUcontext>(currentContext() != nullptr ? currentContext() : &device);
  });
}

CUresult cuStreamGetCtx_v2(CUstream stream, CUcontext *context, CUgreenCtx *green) {
  if (green != nullptr) *green = nullptr;
  return cuStreamGetCtx(stream, context);
}

CUresult cuStreamSetAttribute(CUstream stream, CUstreamAttrID id, const CUstreamAttrValue *value) {
  return via(cudaStreamSetAttribute, stream, id, value);
}
CUresult cuStreamGetAttribute(CUstream stream, CUstreamAttrID id, CUstreamAttrValue *value) {
  return via(cudaStreamGetAttribute, stream, id, value);
}
CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags) {
  return via(cudaStreamWaitEvent, stream, event, flags);
}
CUresult cuStreamAttachMemAsync(CUstream stream, CUdeviceptr start, size_t bytes, unsigned flags) {
  return via(cudaStreamAttachMemAsync, stream, start, bytes, flags);
}
CUresult cuStreamAddCallback(CUstream stream, CUstreamCallback callback, void *data, unsigned flags) {
  return via(cudaStreamAddCallback, stream, reinterpret_cast<void *>(callback), data, flags);
}
CUresult cuLaunchHostFunc(CUstream stream, CUhostFn function, void *data) {
  return via(cudaLaunchHostFunc, stream, function, data);
}

CUresult cuEventCreate(CUevent *result, unsigned flags) { return via(cudaEventCreateWithFlags, result, flags); }
CUresult cuEventDestroy(CUevent event) { return via(cudaEventDestroy, event); }
CUresult cuEventRecord(CUevent event, CUstream stream) { return via(cudaEventRecord, event, stream); }
CUresult cuEventRecordWithFlags(CUevent event, CUstream stream, unsigned flags) {
  return via(cudaEventRecordWithFlags, event, stream, flags);
}
CUresult cuEventSynchronize(CUevent event) { return via(cudaEventSynchronize, event); }
CUresult cuEventQuery(CUevent event) { return via(cudaEventQuery, event); }
CUresult cuEventElapsedTime(float *milliseconds, CUevent start, CUevent end) {
  return via(cudaEventElapsedTime, milliseconds, start, end);
}

#undef cuEventElapsedTime
extern "C" CUresult cuEventElapsedTime(float *milliseconds, CUevent start, CUevent end) {
  return cuEventElapsedTime_v2(milliseconds, start, end);
}
