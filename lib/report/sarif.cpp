// SARIF 2.1.0, with what GitHub's code scanning asks for beyond the schema.
#include "sarif_text.h"
#include "summary.h"
#include "tilecheck/report/formats.h"
#include "tilecheck/report/sources.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

namespace tilecheck::report {
namespace sarif {
namespace {

constexpr std::string_view kWorkingFolder = "%SRCROOT%";

Json artifactOf(const std::string &file) {
  const std::string uri = percentEncode(displayPath(file));
  if (uri.starts_with('/')) return {{"uri", "file://" + uri}};
  return {{"uri", uri}, {"uriBaseId", kWorkingFolder}};
}

Json uriBases() {
  Json base{{"description", messageOf("The folder in which tilecheck ran.")}};
  std::error_code removed;
  if (const std::filesystem::path folder = std::filesystem::current_path(removed); !removed)
    base["uri"] = "file://" + percentEncode((folder / "").string());
  return {{kWorkingFolder, base}};
}

/// FNV-1a, as a fingerprint must be the same on every machine.
uint64_t hashOf(std::string_view text) {
  uint64_t hash = 0xcbf29ce484222325;
  for (const unsigned char byte : text) hash = (hash ^ byte) * 0x100000001b3;
  return hash;
}

Json logicalLocationOf(const std::string &kernel) {
  const size_t scope = kernel.rfind("::");
  return {{"name", scope == std::string::npos ? kernel : kernel.substr(scope + 2)},
          {"fullyQualifiedName", kernel},
          {"kind", "function"}};
}

/// GitHub refuses a whole log for one result without a file, so any place that takes part is better than none.
const Place &anchorOf(const Finding &finding) {
  const auto other = std::ranges::find_if(finding.related, [](const Related &one) { return !one.place.file.empty(); });
  return finding.place.file.empty() && other != finding.related.end() ? other->place : finding.place;
}

class Writer {
public:
  Json write(const Report &report) {
    Json results = Json::array(), descriptions = Json::array();
    for (const Finding &finding : report.findings) results.push_back(resultOf(finding));
    for (const Rule *rule : rules) descriptions.push_back(describeRule(*rule));
    const Json driver{{"name", "tilecheck"}, {"version", TILECHECK_VERSION}, {"rules", descriptions}};
    Json run{{"tool", {{"driver", driver}}},      {"invocations", Json::array({invocationOf(report)})},
             {"originalUriBaseIds", uriBases()},  {"defaultEncoding", "UTF-8"},
             {"columnKind", "unicodeCodePoints"}, {"newlineSequences", {"\r\n", "\n", "\r"}}};
    for (const KernelResult &kernel : report.kernels) run["properties"]["verdicts"].push_back(verdictOf(kernel));
    // An empty list would say that the code is clean.
    if (!failedToBegin(report)) run["results"] = std::move(results);
    return {{"version", "2.1.0"},
            {"$schema", "https://json.schemastore.org/sarif-2.1.0.json"},
            {"runs", Json::array({run})}};
  }

private:
  Json regionOf(const Place &begin, const Place &end) {
    return {{"startLine", begin.line},
            {"startColumn", sources.characterColumn(begin)},
            {"endLine", end.line},
            {"endColumn", sources.characterColumn(end)}};
  }

  Json locationOf(const Place &place) {
    Json physical{{"artifactLocation", artifactOf(place.file)}};
    if (place.line != 0) {
      physical["region"] = regionOf({place.file, place.line, std::max(place.column, 1U)}, sources.endOfWord(place));
      // Left out, it is the end of the line, wherever that may be.
      if (sources.line(place.file, place.line) == nullptr) physical["region"].erase("endColumn");
    }
    return {{"physicalLocation", physical}};
  }

  Json locationsOf(const Finding &finding) {
    const Place &place = anchorOf(finding);
    Json location = place.file.empty() ? Json::object() : locationOf(place);
    if (!finding.kernel.empty()) location["logicalLocations"] = Json::array({logicalLocationOf(finding.kernel)});
    return location.empty() ? Json::array() : Json::array({location});
  }

  Json locationOf(const KernelResult &kernel) {
    Json location = kernel.place.file.empty() ? Json::object() : locationOf(kernel.place);
    location["logicalLocations"] = Json::array({logicalLocationOf(kernel.name)});
    return location;
  }

  Json invocationOf(const Report &report) {
    Json notifications = Json::array();
    const auto add = [&](std::string_view id, std::string_view level, std::string_view text) {
      notifications.push_back({{"descriptor", {{"id", id}}}, {"level", level}, {"message", messageOf(text)}});
    };
    for (const std::string &error : report.errors) add("work-not-done", "error", error);
    for (const KernelResult &kernel : report.kernels) {
      if (!isLeftUndone(kernel)) continue;
      add("unchecked", "error", describeVerdict(kernel));
      notifications.back()["locations"] = Json::array({locationOf(kernel)});
    }
    for (const std::string &notice : report.notices) add("notice", "note", notice);
    return {{"executionSuccessful", isComplete(report)}, {"toolExecutionNotifications", notifications}};
  }

  /// No result, as GitHub would make an alert of each.
  Json verdictOf(const KernelResult &kernel) {
    return {{"kernel", kernel.name},
            {"verdict", nameOf(kernel.verdict)},
            {"location", locationOf(kernel)},
            {"assumptions", kernel.assumptions},
            {"reasons", kernel.reasons}};
  }

  /// Of the line's text and not its number, so that it survives edits elsewhere.
  std::string fingerprintOf(const Finding &finding) {
    const std::string code = sources.codeAt(finding.place);
    const uint64_t hash =
        hashOf(fmt::format("{} {} {} {}", finding.rule->id, displayPath(finding.place.file), finding.kernel, code));
    return fmt::format("{:016x}:{}", hash, ++occurrences[hash]);
  }

  Json fixOf(const Fix &fix) {
    const Json replacement{{"deletedRegion", regionOf(fix.begin, fix.end)}, {"insertedContent", {{"text", fix.text}}}};
    const Json change{{"artifactLocation", artifactOf(fix.begin.file)}, {"replacements", Json::array({replacement})}};
    return {{"description", messageOf(fix.description)}, {"artifactChanges", Json::array({change})}};
  }

  Json resultOf(const Finding &finding) {
    std::string message = literal(finding.message);
    Json related = Json::array();
    for (const Related &other : finding.related) {
      message += '\n';
      if (!other.place.file.empty()) {
        related.push_back(locationOf(other.place));
        related.back().update({{"id", related.size()}, {"message", messageOf(other.message)}});
        // GitHub shows only the related locations that the message links to.
        message += link(displayPlace(other.place), related.size()) + ": ";
      }
      message += literal(other.message);
    }
    if (!finding.help.empty()) message += "\nhelp: " + literal(finding.help);
    auto rule = std::ranges::find(rules, finding.rule);
    if (rule == rules.end()) rule = rules.insert(rule, finding.rule);
    Json result{{"ruleId", finding.rule->id},
                {"ruleIndex", rule - rules.begin()},
                {"level", nameOf(finding.severity)},
                {"message", {{"text", message}}},
                {"locations", locationsOf(finding)},
                {"relatedLocations", related},
                {"partialFingerprints", {{"tilecheck/v1", fingerprintOf(finding)}}}};
    if (finding.fix) result["fixes"] = Json::array({fixOf(*finding.fix)});
    return result;
  }

  Sources sources;
  std::vector<const Rule *> rules{allRules().begin(), allRules().end()};
  std::map<uint64_t, unsigned> occurrences;
};

} // namespace
} // namespace sarif

std::string toSarif(const Report &report) {
  return sarif::Writer().write(report).dump(2, ' ', false, sarif::Json::error_handler_t::replace) + '\n';
}

} // namespace tilecheck::report
