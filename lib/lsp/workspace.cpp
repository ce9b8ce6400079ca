#include "workspace.h"

#include "tilecheck/report/formats.h"
#include "uris.h"

#include <algorithm>
#include <utility>

namespace tilecheck::lsp {
namespace {

struct Query {
  Json (Presenter::*answer)(const Report &, const std::string &, const Json &);
  Workspace::Stage needs;
};
const std::map<std::string, Query> kQueries{
    {"textDocument/codeAction", {&Presenter::codeActions, Workspace::Stage::WithFixes}},
    {"textDocument/hover", {&Presenter::hover, Workspace::Stage::Checked}},
    {"textDocument/inlayHint", {&Presenter::inlayHints, Workspace::Stage::Checked}},
};

bool mentions(const Report &report, const std::string &file) {
  return std::ranges::any_of(report.kernels, [&](const KernelResult &kernel) { return kernel.place.file == file; }) ||
         std::ranges::any_of(report.findings, [&](const Finding &finding) { return finding.place.file == file; });
}

} // namespace

void Workspace::setText(const std::string &uri, int64_t version, std::string text) {
  const std::string file = pathOf(uri);
  if (file.empty()) return;
  texts[file] = std::move(text);
  Document &document = documents[file];
  document.identifier = {uri, version};
  document.hasHints = false;
  invalidateUsersOf(file);
  invalidate(file);
  for (const Json &request : std::exchange(document.waiting, {}))
    transport.refuse(request["id"], ErrorCode::ContentModified, "the text has changed");
}

void Workspace::setVersion(const std::string &file, int64_t version) {
  if (texts.contains(file)) documents.at(file).identifier.version = version;
}

void Workspace::close(const std::string &file) {
  if (texts.erase(file) == 0) return;
  // Its diagnostics are cleared under the client's own spelling.
  Document &document = documents.at(file);
  document.identifier.version.reset();
  for (const Json &request : std::exchange(document.waiting, {})) transport.reply(request, nullptr);
  invalidateUsersOf(file);
  publish();
  forget(file);
}

void Workspace::checkAll(const std::string &first) {
  for (const auto &[file, document] : documents) invalidate(file);
  if (documents.contains(first)) invalidate(first);
}

bool Workspace::answers(const std::string &method) { return kQueries.contains(method); }

void Workspace::ask(const std::string &file, const Json &request) {
  if (!documents.contains(file)) {
    if (std::error_code absent; !std::filesystem::is_regular_file(file, absent))
      return transport.reply(request, nullptr);
    documents[file].identifier = {request.at("params").at("textDocument").at("uri")};
    queue.push_back(file);
  }
  documents[file].waiting.push_back(request);
  answerWaiting(file);
}

void Workspace::cancel(const Json &id) {
  for (auto &[file, document] : documents) {
    if (std::erase_if(document.waiting, [&](const Json &request) { return request["id"] == id; }) == 0) continue;
    transport.refuse(id, ErrorCode::RequestCancelled, "cancelled");
    return forgetIfUnwanted(std::string(file));
  }
}

void Workspace::dropRequests() {
  for (auto &[file, document] : documents)
    for (const Json &request : std::exchange(document.waiting, {})) transport.reply(request, nullptr);
}

int Workspace::work() {
  if (!running && !queue.empty()) running.emplace(queue.front(), texts, choices);
  return running ? running->descriptor : -1;
}

void Workspace::takeProgress() {
  const std::string file = running->file;
  BackgroundCheck::Progress progress = running->receive();
  Document &document = documents.at(file);
  if (!progress.failure.empty()) {
    if (progress.failure != lastFailure)
      transport.notify("window/showMessage", {{"type", kErrorMessage}, {"message", "tilecheck: " + progress.failure}});
    lastFailure = progress.failure;
    progress.report = Report();
  }
  if (progress.report) {
    document.report = std::move(*progress.report);
    const bool wasStale = std::exchange(document.stage, Stage::Checked) == Stage::Stale;
    publish(wasStale && texts.contains(file) ? file : "");
    // Compile errors are clangd's to show.
    for (const std::string &error : document.report.errors)
      transport.notify("window/logMessage", {{"type", kLogMessage}, {"message", error}});
    if (wasStale && std::exchange(document.hasHints, false) && client.refreshesHints)
      transport.ask("workspace/inlayHint/refresh");
  }
  if (progress.isDone) {
    document.stage = Stage::WithFixes;
    running.reset();
    std::erase(queue, file);
  }
  answerWaiting(file);
}

/// Puts a document first in the queue. One that was being checked starts again later, with the new texts.
void Workspace::invalidate(const std::string &file) {
  running.reset();
  documents.at(file).stage = Stage::Stale;
  std::erase(queue, file);
  queue.push_front(file);
}

/// A header may be included through others, and change a verdict by a single constant.
void Workspace::invalidateUsersOf(const std::string &file) {
  const std::string name = std::filesystem::path(file).filename();
  for (const auto &[other, document] : documents) {
    const bool namesIt = texts.contains(other) && texts[other].find(name) != std::string::npos;
    if (other != file && (!name.ends_with(".cu") || namesIt || mentions(document.report, file))) invalidate(other);
  }
}

void Workspace::forget(const std::string &file) {
  if (running && running->file == file) running.reset();
  std::erase(queue, file);
  documents.erase(file);
}

void Workspace::forgetIfUnwanted(const std::string &file) {
  if (!texts.contains(file) && documents.at(file).waiting.empty()) forget(file);
}

Identifier Workspace::identify(const std::string &file) const {
  return documents.contains(file) ? documents.at(file).identifier : Identifier{uriOf(file)};
}

Presenter Workspace::presenter() const {
  return {Positions(texts, client.encoding), client, [this](const std::string &file) { return identify(file); }};
}

/// What all open documents' checks say, so that a header shows what its users found in it. Verdicts and layouts are
/// those of `first`.
Report Workspace::combinedReport(const std::string &first) const {
  Report whole;
  if (documents.contains(first) && documents.at(first).stage != Stage::Stale) whole = documents.at(first).report;
  for (const auto &[file, document] : documents)
    if (file != first && texts.contains(file) && document.stage != Stage::Stale)
      for (const Finding &finding : document.report.findings) whole.add(finding);
  return whole;
}

/// Sends the diagnostics of each file for which they have changed, and those of `answered` in any case.
void Workspace::publish(const std::string &answered) {
  Presenter words = presenter();
  std::map<std::string, Json> current;
  if (!answered.empty()) current[answered] = Json::array();
  for (const auto &[file, diagnostics] : published) current[file] = Json::array();
  for (const Finding &finding : combinedReport({}).findings)
    if (!finding.place.file.empty()) current[finding.place.file].push_back(words.diagnostic(finding));
  // An unchecked kernel fails the gate. While its file does not compile, clangd says why, and a header's templates are
  // its users' to instantiate.
  for (const auto &[file, document] : documents)
    for (const KernelResult &kernel : document.report.kernels)
      if (kernel.place.file == file && file.ends_with(".cu") && texts.contains(file) &&
          document.report.errors.empty() && report::isLeftUndone(kernel))
        current[file].push_back(words.diagnostic(kernel));
  for (auto &[file, diagnostics] : current) {
    if (texts.contains(file) && documents.at(file).stage == Stage::Stale) continue;
    if (file != answered && published[file] == diagnostics) continue;
    const auto [uri, version] = identify(file);
    Json parameters{{"uri", uri}, {"diagnostics", diagnostics}};
    if (version) parameters["version"] = *version;
    transport.notify("textDocument/publishDiagnostics", std::move(parameters));
    published[file] = std::move(diagnostics);
  }
}

void Workspace::answerWaiting(const std::string &file) {
  Document &document = documents.at(file);
  std::erase_if(document.waiting, [&](const Json &request) {
    const Query &query = kQueries.at(request["method"]);
    if (document.stage < query.needs) return false;
    try {
      transport.reply(request, (presenter().*query.answer)(combinedReport(file), file, request["params"]));
      document.hasHints |= query.answer == &Presenter::inlayHints;
    } catch (const Json::exception &failure) {
      transport.refuse(request["id"], ErrorCode::InvalidParams, failure.what());
    }
    return true;
  });
  forgetIfUnwanted(file);
}

} // namespace tilecheck::lsp
