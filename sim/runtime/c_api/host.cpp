// What an interpreter calls, to take part in the launches that its libraries make.
#include "device.h"
#include "tilecheck/project/policy.h"
#include "tilecheck/project/shared_policy.h"
#include "tilecheck/report/formats.h"
#include "tilecheck/runtime/c_api.h"

using namespace tilecheck;
using namespace tilecheck::cuda;

namespace {

/// Throws Error, until it has once been read.
const project::ProjectFile &policy() {
  // Static destructors may launch kernels.
  static const auto *const found = new project::ProjectFile(project::findPolicy());
  return *found;
}

void applyPolicy(Report &report) try {
  report::Sources sources;
  project::applyPolicy(policy(), sources, report);
  if (!policy().baseline.empty() && !report.findings.empty())
    project::applyBaseline(policy().baseline, sources, report);
} catch (const std::exception &failure) {
  report.addError(failure.what());
}

} // namespace

void tilecheckAttach(const char *(*locate)(uint64_t *line), void (*notify)()) {
  host().isAttached = true;
  host().locate = locate;
  host().notify = notify;
}

void tilecheckTakeReport(const char **json, const char **findingsText) {
  thread_local std::string asJson, asText;
  quietCall([](Device &device) {
    Report report = device.reporter.take();
    applyPolicy(report);
    asJson = report::toJsonLine(report);
    asText = report::describeFindings(report);
  });
  *json = asJson.c_str();
  *findingsText = asText.c_str();
}

const char *tilecheckFailingSeverity() try {
  thread_local std::string name;
  name = report::nameOf(policy().failOn.value_or(Severity::Error));
  return name.c_str();
} catch (const std::exception &) {
  // Each report says what is wrong.
  return "error";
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
