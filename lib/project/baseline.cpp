#include "held_verdicts.h"
#include "tilecheck/core/error.h"
#include "tilecheck/core/values.h"
#include "tilecheck/project/policy.h"
#include "tilecheck/report/formats.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <set>

namespace tilecheck::project {
namespace {

using Json = nlohmann::ordered_json;

/// The first has no verdicts.
constexpr int kFirstVersion = 1, kVersion = 2;

/// A finding without its line number.
struct Entry {
  /// Relative to the baseline's folder.
  std::string file;
  std::string kernel, rule, code;
  /// As Finding::gravity: one that has grown worse is new.
  std::pair<Severity, uint32_t> gravity;

  auto identity() const { return std::tie(file, kernel, rule, code); }
  auto operator<=>(const Entry &) const = default;
};

Path folderOf(const Path &baseline) { return weakly_canonical(absolute(baseline).parent_path()); }

std::string relativeTo(const Path &folder, const Path &file) {
  return file.empty() ? Path() : weakly_canonical(absolute(file)).lexically_relative(folder);
}

Entry entryOf(const Finding &finding, const Path &folder, report::Sources &sources) {
  return {relativeTo(folder, finding.place.file), finding.kernel, std::string(finding.rule->id),
          sources.codeAt(finding.place), finding.gravity()};
}

struct Baseline {
  std::multiset<Entry> entries;
  std::multiset<HeldVerdict> verdicts;
};

Baseline readBaseline(const Path &file) try {
  const Json json = Json::parse(toolchain::readFile(file));
  if (json.at("tilecheckBaseline") != kFirstVersion && json["tilecheckBaseline"] != kVersion)
    throw Error("the baseline '{}' has version {}, and this tilecheck reads {} and {}", file.string(),
                json["tilecheckBaseline"].dump(), kFirstVersion, kVersion);
  Baseline baseline;
  for (const Json &item : json.at("findings")) {
    const Severity severity = parseSeverity(item.at("severity").get<std::string>(), "a baseline's severity");
    baseline.entries.insert(
        {item.at("file"), item.at("kernel"), item.at("rule"), item.at("code"), {severity, item.value("degree", 0U)}});
  }
  for (const Json &item : json.value("kernels", Json::array())) baseline.verdicts.insert(readHeldVerdict(item));
  return baseline;
} catch (const Json::exception &failure) {
  throw Error("'{}' is not a baseline: {}", file.string(), failure.what());
}

/// Whether the report speaks for an entry, so that it is mended if the report lacks it.
auto coverageOf(const Report &report, const Path &folder) {
  std::set<std::string> kernels, files;
  for (const KernelResult &kernel : report.kernels) {
    kernels.insert(kernel.name);
    files.insert(relativeTo(folder, kernel.place.file));
  }
  for (const LaunchResult &launch : report.launches) {
    kernels.insert(launch.kernel);
    for (const LineTraffic &line : launch.lines) files.insert(relativeTo(folder, line.file));
  }
  for (const Finding &finding : report.findings) {
    kernels.insert(finding.kernel);
    files.insert(relativeTo(folder, finding.place.file));
  }
  return [=](const Entry &entry) {
    return !exists(folder / entry.file) || (kernels.contains(entry.kernel) && files.contains(entry.file));
  };
}

/// Marks each kernel that claims as much as the baseline holds of it, and returns the errors of the others.
std::vector<Finding> compareVerdicts(const std::multiset<HeldVerdict> &verdicts, const Path &folder, Report &report) {
  std::set<std::string> failing;
  for (const Finding &finding : report.findings)
    if (finding.severity == Severity::Error) failing.insert(finding.kernel);
  std::vector<Finding> losses;
  for (KernelResult &kernel : report.kernels) {
    const std::string file = relativeTo(folder, kernel.place.file);
    std::optional<Finding> loss;
    // Overloads share a name, and any of them may be this one.
    for (auto held = verdicts.lower_bound({file, kernel.name, Verdict::Proved});
         held != verdicts.end() && held->file == file && held->kernel == kernel.name && !kernel.isAccepted; ++held) {
      loss = findLoss(*held, kernel);
      kernel.isAccepted = !loss;
    }
    // A new error says enough. And what one shard lacks of a kernel, another may have.
    const bool isExplained = kernel.verdict == Verdict::Faulty ? failing.contains(kernel.name)
                                                               : report.shard && kernel.verdict == Verdict::Unchecked;
    if (loss && !isExplained) losses.push_back(std::move(*loss));
  }
  return losses;
}

} // namespace

std::vector<Finding> applyBaseline(const Path &file, report::Sources &sources, Report &report) {
  Baseline baseline = readBaseline(file);
  std::multiset<Entry> &entries = baseline.entries;
  const Path folder = folderOf(file);
  const size_t known = dropFindings(report.findings, [&](const Finding &finding) {
    const Entry wanted = entryOf(finding, folder, sources);
    for (auto entry = entries.lower_bound(wanted); entry != entries.end() && entry->identity() == wanted.identity();
         ++entry) {
      if (entry->gravity.second < wanted.gravity.second) continue;
      entries.erase(entry);
      return true;
    }
    return false;
  });
  if (known != 0) report.addNotice(fmt::format("the baseline silences {} finding{}", known, known == 1 ? "" : "s"));
  return compareVerdicts(baseline.verdicts, folder, report);
}

void writeBaseline(const Path &file, report::Sources &sources, const Report &report) {
  const Path folder = folderOf(file);
  auto [entries, verdicts] = exists(file) ? readBaseline(file) : Baseline();
  std::multiset<HeldVerdict> current;
  for (const KernelResult &kernel : report.kernels) current.insert(hold(kernel, relativeTo(folder, kernel.place.file)));
  std::erase_if(verdicts, [&](const HeldVerdict &held) {
    const auto same = current.lower_bound({held.file, held.kernel, Verdict::Proved});
    return !exists(folder / held.file) ||
           (same != current.end() && same->file == held.file && same->kernel == held.kernel);
  });
  verdicts.merge(current);
  std::erase_if(entries, coverageOf(report, folder));
  for (const Finding &finding : report.findings) {
    entries.insert(entryOf(finding, folder, sources));
    for (const Finding &inner : finding.folded) entries.insert(entryOf(inner, folder, sources));
  }

  Json findings = Json::array();
  for (const Entry &entry : entries) {
    findings.push_back({{"file", entry.file},
                        {"kernel", entry.kernel},
                        {"rule", entry.rule},
                        {"code", entry.code},
                        {"severity", report::nameOf(entry.gravity.first)}});
    if (entry.gravity.second != 0) findings.back()["degree"] = entry.gravity.second;
  }
  Json kernels = Json::array();
  for (const HeldVerdict &held : verdicts) kernels.push_back(toJson(held));
  const Json json{{"tilecheckBaseline", kVersion}, {"findings", findings}, {"kernels", kernels}};
  toolchain::replaceFile(file, json.dump(2, ' ', false, Json::error_handler_t::replace) + '\n');
}

} // namespace tilecheck::project
