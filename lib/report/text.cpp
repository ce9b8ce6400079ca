#include "costs.h"
#include "summary.h"
#include "tilecheck/report/formats.h"
#include "tilecheck/report/sources.h"

#include <fmt/format.h>

namespace tilecheck::report {
namespace {

// Select Graphic Rendition parameters.
constexpr std::string_view kBold = "1", kRed = "1;31", kGreen = "1;32", kYellow = "1;33", kCyan = "1;36", kDim = "2";

std::string_view colourOf(Severity severity) {
  return severity == Severity::Error ? kRed : severity == Severity::Warning ? kYellow : kCyan;
}

std::string_view colourOf(Verdict verdict) {
  switch (verdict) {
  case Verdict::Proved: return kGreen;
  case Verdict::Conditional: return kCyan;
  case Verdict::Unknown: return kYellow;
  default: return kRed;
  }
}

/// White space as wide as `text`, whatever the terminal makes of tabs.
std::string blankOut(std::string_view text) {
  std::string blanks;
  for (const char byte : text)
    if ((byte & 0xc0) != 0x80) blanks += byte == '\t' ? '\t' : ' ';
  return blanks;
}

class TextWriter {
public:
  explicit TextWriter(bool useColour) : useColour(useColour) {}

  const std::string &writeFindings(const Report &report) {
    for (const Finding &finding : report.findings) writeFinding(finding);
    return out;
  }

  std::string write(const Report &report) {
    writeFindings(report);
    for (const KernelResult &kernel : report.kernels) writeVerdict(kernel);
    if (!report.kernels.empty()) out += '\n';
    for (const KernelCost &kernel : costsOfLaunches(report)) writeTraffic(kernel);
    for (const std::string &error : report.errors) writeRemark("tilecheck", "error", kRed, error);
    if (!failedToBegin(report)) {
      for (const std::string &notice : report.notices) writeRemark("tilecheck", "note", kCyan, notice);
      out += paint(kBold, "tilecheck: " + summarize(report)) + '\n';
    }
    return std::move(out);
  }

private:
  std::string paint(std::string_view colour, std::string_view text) const {
    return useColour ? fmt::format("\x1b[{}m{}\x1b[0m", colour, printable(text)) : printable(text);
  }

  void writeRemark(const std::string &where, std::string_view label, std::string_view colour, std::string_view text) {
    if (!where.empty()) out += paint(kBold, where + ':') + ' ';
    out += fmt::format("{} {}\n", paint(colour, fmt::format("{}:", label)), printable(text));
  }

  void writeSource(const Place &place) {
    const std::string *line = sources.line(place.file, place.line);
    if (line == nullptr) return;
    out += fmt::format("{} {}\n", paint(kDim, fmt::format("{:5} |", place.line)), printable(*line));
    if (place.column != 0 && place.column <= line->size() + 1)
      out += fmt::format("{} {}{}\n", paint(kDim, "      |"), blankOut(line->substr(0, place.column - 1)),
                         paint(kGreen, "^"));
  }

  void writeFinding(const Finding &finding) {
    writeRemark(finding.place.file.empty() ? finding.kernel : displayPlace(finding.place), nameOf(finding.severity),
                colourOf(finding.severity), fmt::format("{} [{}]", finding.message, finding.rule->id));
    writeSource(finding.place);
    for (const Related &related : finding.related) {
      const bool isElsewhere = related.place != finding.place && !related.place.file.empty();
      writeRemark(isElsewhere ? displayPlace(related.place) : "", "note", kCyan, related.message);
      if (isElsewhere) writeSource(related.place);
    }
    if (!finding.help.empty()) writeRemark("", "help", kGreen, finding.help);
    out += '\n';
  }

  void writeVerdict(const KernelResult &kernel) {
    writeRemark(displayPlace(kernel.place), nameOf(kernel.verdict), colourOf(kernel.verdict),
                fmt::format("kernel '{}'", kernel.name));
    for (const std::string &line : detailsOf(kernel)) out += fmt::format("  {}\n", printable(line));
  }

  std::string cell(const std::string &text, unsigned width, bool isWasteful = false) const {
    const std::string padded = fmt::format(" {:>{}}", text, width - 1);
    return isWasteful ? paint(kYellow, padded) : padded;
  }

  std::string cellsOf(const LineCost &line, const KernelCost &kernel) const {
    const auto count = [&](uint64_t value) { return line.shared.requests != 0 ? std::to_string(value) : ""; };
    std::string cells;
    if (kernel.shared.requests != 0)
      cells += cell(count(line.shared.requests), 12) + cell(count(line.shared.actual), 12, line.shared.excess() != 0) +
               cell(count(line.shared.ideal), 12);
    if (kernel.global.requests != 0)
      cells += cell(line.global.perRequest(line.global.actual), 18, line.global.excess() != 0) +
               cell(line.global.perRequest(line.global.ideal), 8);
    return cells;
  }

  void writeTraffic(const KernelCost &kernel) {
    if (kernel.lines.empty()) return;
    const bool hasShared = kernel.shared.requests != 0, hasGlobal = kernel.global.requests != 0;
    const std::string sectors = countOf(kernel.global.actual, "global sector");
    out += fmt::format("{}: {} in {}, ideally {}", paint(kBold, kernel.kernel),
                       hasShared ? countOf(kernel.shared.actual, "shared-memory wavefront") : sectors,
                       countOf(kernel.launches, "launch"), (hasShared ? kernel.shared : kernel.global).ideal);
    out += hasShared && hasGlobal ? fmt::format("; {}, ideally {}\n", sectors, kernel.global.ideal) : "\n";
    if (kernel.resources) out += fmt::format("  {}\n", describeResources(kernel));
    out += paint(kDim, (hasShared ? cell("requests", 12) + cell("wavefronts", 12) + cell("ideal", 12) : "") +
                           (hasGlobal ? cell("sectors/request", 18) + cell("ideal", 8) : "") + "  line") +
           '\n';
    for (const auto &[place, line] : kernel.lines)
      out += fmt::format("{}  {}\n", cellsOf(line, kernel), printable(displayPlace(place)));
    out += '\n';
  }

  bool useColour;
  Sources sources;
  std::string out;
};

} // namespace

std::string describeFindings(const Report &report) { return TextWriter(false).writeFindings(report); }

std::string toText(const Report &report, bool useColour) { return TextWriter(useColour).write(report); }

} // namespace tilecheck::report
