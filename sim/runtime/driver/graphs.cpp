// Graphs that are captured from streams.
#include "driver.h"

using namespace tilecheck::cuda;

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode mode) {
  return via(cudaStreamBeginCapture, stream, mode);
}
CUresult cuStreamEndCapture(CUstream stream, CUgraph *result) { return via(cudaStreamEndCapture, stream, result); }
CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus *status) {
  return via(cudaStreamIsCapturing, stream, status);
}
CUresult cuStreamGetCaptureInfo(CUstream stream, CUstreamCaptureStatus *status, cuuint64_t *id, CUgraph *graph,
                                const CUgraphNode **frontier, const CUgraphEdgeData **edges, size_t *count) {
  return via(cudaStreamGetCaptureInfo, stream, status, id, graph, frontier, edges, count);
}
extern "C" CUresult cuStreamGetCaptureInfo_v2(CUstream stream, CUstreamCaptureStatus *status, cuuint64_t *id,
                                              CUgraph *graph, const CUgraphNode **frontier, size_t *count) {
  return cuStreamGetCaptureInfo(stream, status, id, graph, frontier, nullptr, count);
}
CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode) {
  return via(cudaThreadExchangeStreamCaptureMode, mode);
}

CUresult cuGraphCreate(CUgraph *result, unsigned flags) { return via(cudaGraphCreate, result, flags); }
CUresult cuGraphClone(CUgraph *result, CUgraph graph) { return via(cudaGraphClone, result, graph); }
CUresult cuGraphDestroy(CUgraph graph) { return via(cudaGraphDestroy, graph); }
CUresult cuGraphGetNodes(CUgraph graph, CUgraphNode *result, size_t *count) {
  return via(cudaGraphGetNodes, graph, result, count);
}
CUresult cuGraphInstantiate(CUgraphExec *result, CUgraph graph, unsigned long long flags) {
  return via(cudaGraphInstantiate, result, graph, flags);
}
CUresult cuGraphExecUpdate(CUgraphExec target, CUgraph source, CUgraphExecUpdateResultInfo *info) {
  return via(cudaGraphExecUpdate, target, source, info);
}
CUresult cuGraphUpload(CUgraphExec graph, CUstream stream) { return via(cudaGraphUpload, graph, stream); }
CUresult cuGraphLaunch(CUgraphExec graph, CUstream stream) { return via(cudaGraphLaunch, graph, stream); }
CUresult cuGraphExecDestroy(CUgraphExec graph) { return via(cudaGraphExecDestroy, graph); }
