// What an interpreter calls, to take part in the launches that its libraries make.
#include "device.h"
#include "tilecheck/report/formats.h"
#include "tilecheck/runtime/c_api.h"

using namespace tilecheck;
using namespace tilecheck::cuda;

void tilecheckAttach(const char *(*locate)(uint64_t *line), void (*notify)()) {
  host().isAttached = true;
  host().locate = locate;
  host().notify = notify;
}

void tilecheckTakeReport(const char **json, const char **findingsText) {
  thread_local std::string asJson, asText;
  quietCall([](Device &device) {
    const Report report = device.reporter.take();
    asJson = report::toJsonLine(report);
    asText = report::describeFindings(report);
  });
  *json = asJson.c_str();
  *findingsText = asText.c_str();
}

void tilecheckAddLibraryFolder(const char *folder) {
  quietCall([&](Device &device) { device.reporter.addLibraryFolder(folder); });
}

void tilecheckNoteHostOperation(const char *library, const char *operation) {
  quietCall([&](Device &device) { device.reporter.noteHostOperation(library, operation); });
}

void tilecheckReportError(const char *message) {
  apiCall([&](Device &device) { device.reporter.publish({.errors = {message}}); });
}
