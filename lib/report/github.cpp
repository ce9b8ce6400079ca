// The workflow commands that GitHub Actions turns into annotations.
#include "summary.h"
#include "tilecheck/report/formats.h"
#include "tilecheck/report/sources.h"

#include <fmt/format.h>

namespace tilecheck::report {
namespace {

constexpr std::string_view kSpecialInMessage = "%\n", kSpecialInProperty = "%\n:,";

std::string escape(std::string_view text, std::string_view special) {
  std::string escaped;
  for (const char letter : printable(text))
    if (special.find(letter) == std::string_view::npos)
      escaped += letter;
    else
      escaped += fmt::format("%{:02X}", letter);
  return escaped;
}

std::string command(Severity severity, std::string_view properties, std::string_view message) {
  return fmt::format("::{} {}::{}\n", severity == Severity::Note ? "notice" : nameOf(severity), properties,
                     escape(message, kSpecialInMessage));
}

/// The runner takes its older form of command, "##[name]", anywhere in a line that is no command itself.
std::string remark(std::string_view text) {
  std::string line = escape(text, "\n");
  for (size_t at = line.find("##["); at != std::string::npos; at = line.find("##[", at)) line.insert(at + 2, " ");
  return fmt::format("tilecheck: {}\n", line);
}

std::string propertiesOf(std::string_view title, const Place &place, Sources &sources) {
  std::string properties = fmt::format("title=tilecheck {}", title);
  if (!place.file.empty()) properties += ",file=" + escape(displayPath(place.file), kSpecialInProperty);
  if (place.line != 0) properties += fmt::format(",line={}", place.line);
  if (place.line != 0 && place.column != 0) properties += fmt::format(",col={}", sources.characterColumn(place));
  return properties;
}

std::string annotate(const KernelResult &kernel, Severity severity, Sources &sources) {
  return command(severity, propertiesOf(nameOf(kernel.verdict), kernel.place, sources),
                 fmt::format("{}: {}", displayPlace(kernel.place), describeVerdict(kernel)));
}

std::string annotate(const Finding &finding, Sources &sources) {
  const Place &place = finding.place;
  // Only a step's first few commands become annotations, and the log shows nothing but their messages.
  const std::string where = place.file.empty() ? finding.kernel : displayPlace(place);
  std::string message = fmt::format("{}{}{}", where, where.empty() ? "" : ": ", finding.message);
  for (const Related &related : finding.related)
    message +=
        fmt::format("\n{}{}{}", displayPlace(related.place), related.place.file.empty() ? "" : ": ", related.message);
  if (!finding.help.empty()) message += "\nhelp: " + finding.help;
  return command(finding.severity, propertiesOf(finding.rule->id, place, sources), message);
}

} // namespace

std::string toGithub(const Report &report) {
  Sources sources;
  std::string text;
  for (const std::string &error : report.errors) text += command(Severity::Error, "title=tilecheck", error);
  for (const KernelResult &kernel : report.kernels)
    if (isLeftUndone(kernel)) text += annotate(kernel, Severity::Error, sources);
  for (const Finding &finding : report.findings) text += annotate(finding, sources);
  // A faulty kernel has its findings, and a proved one needs no attention.
  for (const KernelResult &kernel : report.kernels)
    if (kernel.verdict != Verdict::Faulty && kernel.verdict != Verdict::Proved && !isLeftUndone(kernel))
      text += annotate(kernel, Severity::Note, sources);
  for (const std::string &notice : report.notices) text += remark("note: " + notice);
  return text + remark(summarize(report));
}

} // namespace tilecheck::report
