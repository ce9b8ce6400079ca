#include "presenter.h"

#include "tilecheck/report/formats.h"

#include <fmt/ranges.h>

#include <algorithm>

namespace tilecheck::lsp {
namespace {

/// A range that ends at the start of a later line does not touch that line.
bool touchesLine(const Place &begin, const Place &end, const Place &place) {
  const unsigned last = end.line - unsigned(end.column == 1 && end.line > begin.line);
  return place.file == begin.file && begin.line <= place.line && place.line <= last;
}

/// Kinds form a hierarchy, and the empty one is its root.
bool wantsQuickFixes(const Json &parameters) {
  const Json kinds = parameters.value("/context/only"_json_pointer, Json());
  return kinds.is_null() || std::ranges::any_of(kinds.get<std::vector<std::string>>(), [](const std::string &kind) {
           return kind.empty() || kind == "quickfix";
         });
}

/// Plain text or a block of code, so that no name is taken for markup.
Json hoverContents(const std::string &text, HoverFormat format) {
  if (format == HoverFormat::Marked) return {{"language", "text"}, {"value", text}};
  if (format == HoverFormat::PlainText) return {{"kind", "plaintext"}, {"value", text}};
  std::string fence = "```";
  while (text.find(fence) != std::string::npos) fence += '`';
  return {{"kind", "markdown"}, {"value", fmt::format("{0}text\n{1}\n{0}", fence, text)}};
}

const KernelLayout *layoutOf(const KernelResult &kernel, const Report &report) {
  const auto layout = std::ranges::find(report.layouts, kernel.place, &KernelLayout::place);
  return layout == report.layouts.end() ? nullptr : &*layout;
}

std::string headline(const KernelResult &kernel, const Report &report) {
  std::string text(report::nameOf(kernel.verdict));
  if (kernel.verdict == Verdict::Conditional && !kernel.assumptions.empty())
    text += fmt::format(" ({}{})", kernel.assumptions.front(), kernel.assumptions.size() > 1 ? ", ..." : "");
  if (const KernelLayout *layout = layoutOf(kernel, report))
    text += fmt::format(", {} bytes shared{}", layout->staticBytes + layout->dynamicBytes,
                        layout->areDynamicBytesMadeUp && layout->dynamicBytes != 0 ? " (a guess)" : "");
  return text;
}

std::string describeVerdict(const KernelResult &kernel, const Report &report) {
  std::string text = fmt::format("{}: {}", kernel.name, headline(kernel, report));
  for (const std::string &line : report::detailsOf(kernel)) text += '\n' + line;
  return text;
}

std::string describeCost(const AccessCost &access) {
  const std::string_view verb = access.isWrite ? "write" : "read";
  if (access.wavefronts == access.idealWavefronts) return fmt::format("this {} has no bank conflict", verb);
  return fmt::format("this {} has a {}-way bank conflict: {} wavefronts where {} would do", verb, access.degree,
                     access.wavefronts, access.idealWavefronts);
}

/// The kernel that a line is in or after. A device function above all kernels belongs to any of them.
const KernelResult *kernelAround(const Place &place, const Report &report) {
  const KernelResult *nearest = nullptr;
  for (const KernelResult &kernel : report.kernels)
    if (kernel.place.file == place.file && kernel.place <= place &&
        (nearest == nullptr || nearest->place < kernel.place))
      nearest = &kernel;
  return nearest;
}

} // namespace

Json Presenter::diagnostic(const Finding &finding) {
  // The protocol counts from error, 1, to information, 3.
  Json diagnostic{{"range", positions.rangeAt(finding.place)},
                  {"severity", 3 - int(finding.severity)},
                  {"code", finding.rule->id},
                  {"source", "tilecheck"}};
  std::string message = finding.message;
  for (const Related &other : finding.related) {
    const Place &place = other.place.file.empty() ? finding.place : other.place;
    if (client.relatedInformation)
      diagnostic["relatedInformation"].push_back(
          {{"location", {{"uri", identify(place.file).uri}, {"range", positions.rangeAt(place)}}},
           {"message", other.message}});
    else
      message += fmt::format("\n{}: {}", report::displayPlace(place), other.message);
  }
  diagnostic["message"] = finding.help.empty() ? message : message + "\nhelp: " + finding.help;
  return diagnostic;
}

Json Presenter::diagnostic(const KernelResult &unchecked) {
  constexpr int kWarning = 2;
  return {{"range", positions.rangeAt(unchecked.place)},
          {"severity", kWarning},
          {"code", report::nameOf(unchecked.verdict)},
          {"source", "tilecheck"},
          {"message", describeVerdict(unchecked, {})}};
}

/// With its version, the client refuses an edit for a text that has changed since.
Json Presenter::editOf(const Fix &fix) {
  const auto [uri, version] = identify(fix.begin.file);
  const Json edit{{"range", positions.rangeOf(fix.begin, fix.end)}, {"newText", fix.text}};
  if (!client.versionedEdits) return {{"changes", {{uri, Json::array({edit})}}}};
  const Json change{{"textDocument", {{"uri", uri}, {"version", version ? Json(*version) : Json()}}},
                    {"edits", Json::array({edit})}};
  return {{"documentChanges", Json::array({change})}};
}

Json Presenter::actionOf(const Finding &finding, const Fix &fix) {
  const std::string title = fmt::format("Fix {}: {}", finding.rule->id, fix.description);
  if (!client.actionLiterals)
    return {{"title", title}, {"command", kApplyFix}, {"arguments", Json::array({editOf(fix)})}};
  Json action{{"title", title},
              {"kind", "quickfix"},
              {"diagnostics", Json::array({diagnostic(finding)})},
              {"edit", editOf(fix)}};
  if (client.preferredActions) action["isPreferred"] = true;
  return action;
}

std::pair<Place, Place> Presenter::askedRange(const std::string &file, const Json &parameters) {
  const Json &range = parameters.at("range");
  return {positions.placeOf(file, range.at("start")), positions.placeOf(file, range.at("end"))};
}

Json Presenter::codeActions(const Report &report, const std::string &file, const Json &parameters) {
  const auto [begin, end] = askedRange(file, parameters);
  const auto isAsked = [&](const Place &place) { return touchesLine(begin, end, place); };
  Json actions = Json::array();
  if (!wantsQuickFixes(parameters) || !(client.actionLiterals || client.appliesEdits)) return actions;
  for (const Finding &finding : report.findings)
    if (finding.fix && (isAsked(finding.place) || std::ranges::any_of(finding.accesses, isAsked, &Access::place)))
      actions.push_back(actionOf(finding, *finding.fix));
  return actions;
}

std::vector<std::string> Presenter::describeName(const KernelLayout &layout, const std::string &name,
                                                 const Place &place) {
  const auto isNamed = [&](const std::string &full) { return full == name || full.ends_with("." + name); };
  std::vector<std::string> lines;
  for (const LayoutEntry &entry : layout.entries)
    if (isNamed(entry.name))
      lines.push_back(fmt::format("{} {}: {}, bytes {}-{} of shared memory", entry.isView ? "view" : "array",
                                  entry.name, entry.type, entry.offset, entry.offset + entry.bytes - 1));

  // A read stands at the name, and a write at its operator, which comes before the name's next use.
  const size_t nextUse = positions.textFrom(place).find(name + '[', 1);
  for (const AccessCost &access : layout.accesses) {
    const bool isOnLine = access.place.file == place.file && access.place.line == place.line;
    const bool isThisUse = access.place.column >= place.column && access.place.column - place.column < nextUse;
    if (isOnLine && isThisUse && (isNamed(access.name) || access.place == place)) lines.push_back(describeCost(access));
  }
  return lines;
}

Json Presenter::hover(const Report &report, const std::string &file, const Json &parameters) {
  const auto [name, place] = positions.wordAround(positions.placeOf(file, parameters.at("position")));
  if (name.empty()) return nullptr;
  const KernelResult *kernel = kernelAround(place, report);
  std::vector<std::string> lines;
  if (kernel != nullptr && kernel->place == place) lines.push_back(describeVerdict(*kernel, report));
  for (const KernelLayout &layout : report.layouts) {
    const bool runsThisLine = std::ranges::any_of(layout.accesses, [&](const AccessCost &access) {
      return access.place.file == file && access.place.line == place.line;
    });
    if (lines.empty() && (runsThisLine || (kernel != nullptr && kernel->place == layout.place)))
      lines = describeName(layout, name, place);
  }
  if (lines.empty()) return nullptr;
  return {{"contents", hoverContents(fmt::to_string(fmt::join(lines, "\n")), client.hoverFormat)},
          {"range", positions.rangeAt(place)}};
}

Json Presenter::inlayHints(const Report &report, const std::string &file, const Json &parameters) {
  const auto [begin, end] = askedRange(file, parameters);
  Json hints = Json::array();
  for (const KernelResult &kernel : report.kernels)
    if (const Place place = positions.endOfLine(kernel.place); begin <= place && place <= end)
      hints.push_back({{"position", positions.positionOf(place)},
                       {"label", headline(kernel, report)},
                       {"tooltip", describeVerdict(kernel, report)},
                       {"paddingLeft", true}});
  return hints;
}

} // namespace tilecheck::lsp
