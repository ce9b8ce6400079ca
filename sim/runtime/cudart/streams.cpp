// Streams and events.
#include "api.h"

#include <algorithm>

using namespace tilecheck::cuda;

namespace {

constexpr int kLeastPriority = 0, kGreatestPriority = -5;

void requireStreamAttribute(cudaLaunchAttributeID id) {
  require(id == cudaLaunchAttributeAccessPolicyWindow || id == cudaLaunchAttributeSynchronizationPolicy ||
          id == cudaLaunchAttributePriority || id == cudaLaunchAttributeMemSyncDomainMap ||
          id == cudaLaunchAttributeMemSyncDomain || id == cudaLaunchAttributeNvlinkUtilCentricScheduling);
}

int &priorityOf(Stream &stream) { return stream.attributes[cudaLaunchAttributePriority].priority; }

const Event &settledEvent(const Device &device, cudaEvent_t handle) {
  const Event &event = device.events[handle];
  if (event.point.isActive()) event.point.capture->invalidate(cudaErrorCapturedEvent);
  return event;
}

} // namespace

cudaError_t cudaStreamCreateWithPriority(cudaStream_t *result, unsigned flags, int priority) {
  return deviceCall([&](Device &device) {
    require(result != nullptr && flags <= cudaStreamNonBlocking);
    Stream stream(flags);
    priorityOf(stream) = std::clamp(priority, kGreatestPriority, kLeastPriority);
    *result = device.streams.add(std::move(stream));
  });
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *result, unsigned flags) {
  return cudaStreamCreateWithPriority(result, flags, 0);
}
cudaError_t cudaStreamCreate(cudaStream_t *result) { return cudaStreamCreateWithFlags(result, cudaStreamDefault); }

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  return deviceCall([&](Device &device) { device.streams.remove(stream); });
}

cudaError_t cudaDeviceGetStreamPriorityRange(int *least, int *greatest) {
  return apiCall([&](Device &) {
    if (least != nullptr) *least = kLeastPriority;
    if (greatest != nullptr) *greatest = kGreatestPriority;
  });
}

cudaError_t cudaStreamGetPriority(cudaStream_t stream, int *priority) {
  return deviceCall([&](Device &device) { pointee(priority) = priorityOf(device.streams.find(stream)); });
}

cudaError_t cudaStreamGetFlags(cudaStream_t stream, unsigned *flags) {
  return deviceCall([&](Device &device) { pointee(flags) = device.streams.find(stream).flags; });
}

cudaError_t cudaStreamGetId(cudaStream_t stream, unsigned long long *id) {
  return deviceCall([&](Device &device) { pointee(id) = device.streams.find(stream).id; });
}

cudaError_t cudaStreamGetDevice(cudaStream_t stream, int *ordinal) {
  return deviceCall([&](Device &device) {
    device.streams.find(stream);
    pointee(ordinal) = 0;
  });
}

cudaError_t cudaStreamSetAttribute(cudaStream_t stream, cudaLaunchAttributeID id,
                                   const cudaLaunchAttributeValue *value) {
  return deviceCall([&](Device &device) {
    requireStreamAttribute(id);
    Stream &target = device.streams.find(stream);
    target.attributes[id] = pointee(value);
    priorityOf(target) = std::clamp(priorityOf(target), kGreatestPriority, kLeastPriority);
  });
}

cudaError_t cudaStreamGetAttribute(cudaStream_t stream, cudaLaunchAttributeID id, cudaLaunchAttributeValue *value) {
  return deviceCall([&](Device &device) {
    requireStreamAttribute(id);
    pointee(value) = device.streams.find(stream).attributes[id];
  });
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return deviceCall([&](Device &device) { device.streams.use(stream).requireNoCapture(); });
}

cudaError_t cudaStreamQuery(cudaStream_t stream) { return cudaStreamSynchronize(stream); }

cudaError_t cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t function, void *data) {
  return deviceCall([&](Device &device) {
    require(function != nullptr);
    device.streams.use(stream).submit({cudaGraphNodeTypeHost, [=] { function(data); }});
  });
}

cudaError_t cudaStreamAddCallback(cudaStream_t stream, cudaStreamCallback_t callback, void *data, unsigned flags) {
  return deviceCall([&](Device &device) {
    require(callback != nullptr && flags == 0);
    device.streams.use(stream).requireNoCapture();
    callback(stream, cudaSuccess, data);
  });
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *result, unsigned flags) {
  return deviceCall([&](Device &device) {
    require(result != nullptr && flags <= (cudaEventBlockingSync | cudaEventDisableTiming | cudaEventInterprocess));
    require((flags & cudaEventInterprocess) == 0 || (flags & cudaEventDisableTiming) != 0);
    *result = device.events.add(std::make_shared<Event>(flags));
  });
}

cudaError_t cudaEventCreate(cudaEvent_t *result) { return cudaEventCreateWithFlags(result, cudaEventDefault); }

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  return deviceCall([&](Device &device) { device.events.remove(event); });
}

cudaError_t cudaEventRecordWithFlags(cudaEvent_t event, cudaStream_t stream, unsigned flags) {
  return deviceCall([&](Device &device) {
    require(flags <= cudaEventRecordExternal);
    Stream &target = device.streams.use(stream);
    if (flags == cudaEventRecordExternal) return target.submit(makeEventRecord(device.events.share(event)));
    target.record(device.events.share(event));
  });
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) { return cudaEventRecordWithFlags(event, stream); }

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  return deviceCall([&](Device &device) { settledEvent(device, event); });
}

cudaError_t cudaEventQuery(cudaEvent_t event) { return cudaEventSynchronize(event); }

cudaError_t cudaEventElapsedTime(float *milliseconds, cudaEvent_t start, cudaEvent_t end) {
  return deviceCall([&](Device &device) {
    const Event &first = settledEvent(device, start), &second = settledEvent(device, end);
    require(first.time && second.time && ((first.flags | second.flags) & cudaEventDisableTiming) == 0,
            cudaErrorInvalidResourceHandle);
    pointee(milliseconds) = std::chrono::duration<float, std::milli>(*second.time - *first.time).count();
  });
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags) {
  return deviceCall([&](Device &device) {
    require(flags <= cudaEventWaitExternal);
    Stream &waiter = device.streams.use(stream);
    const Event &awaited = device.events[event];
    if (flags == cudaEventWaitExternal) return waiter.submit({cudaGraphNodeTypeWaitEvent});
    if (awaited.point.isActive() && device.streams.isLegacy(waiter))
      awaited.point.capture->invalidate(cudaErrorStreamCaptureImplicit);
    waiter.waitFor(awaited);
  });
}
