// One page with no script and nothing to fetch.
#include "markup.h"
#include "pictures.h"
#include "summary.h"
#include "tilecheck/report/formats.h"
#include "tilecheck/report/sources.h"

#include <fmt/format.h>

#include <algorithm>

namespace tilecheck::report {
namespace {

constexpr std::string_view kHead = R"(<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>tilecheck report</title>
<style>
:root { color-scheme: light dark; font: 15px/1.5 system-ui, sans-serif; }
body { max-width: 72rem; margin: 2rem auto; padding: 0 1rem; }
.error, .faulty, .unchecked { --tone: #d1242f; } .warning, .unknown { --tone: #b07800; }
.note, .conditional { --tone: #2f7de1; } .proved { --tone: #1f9447; }
b { color: var(--tone); }
article { border-left: 4px solid var(--tone); margin: 1rem 0; padding: 0 1rem; }
article p { margin: .3rem 0; white-space: pre-wrap; }
a { color: inherit; }
pre, .source { font: 13px/1.45 ui-monospace, monospace; margin: .3rem 0; overflow-x: auto; }
pre { background: #8881; padding: .3rem .6rem; }
table { border-collapse: collapse; }
th, td { padding: 0 .6rem; text-align: left; vertical-align: top; }
.source td { white-space: pre; text-align: right; } .source td:last-child { text-align: left; width: 100%; }
.source tr[class] { background: color-mix(in srgb, var(--tone) 16%, transparent); }
.source tr:target { outline: 2px solid; }
.number { opacity: .55; }
.bar { display: flex; width: 7rem; height: .8rem; margin-top: .2rem; }
.bar i { background: #1f9447; } .bar i + i { background: #d1242f; }
figure { display: inline-block; margin: .6rem 1.5rem .6rem 0; max-width: 100%; vertical-align: top; }
figcaption { font-size: 13px; }
svg { max-width: 100%; height: auto; font: 12px ui-monospace, monospace; fill: currentColor; }
svg .grid { fill: none; stroke: #8884; } svg .rule { stroke: currentColor; stroke-width: 2; }
svg .array { fill: #8886; } svg .view { fill: #2f7de1; } svg .free { fill: #1f9447; } svg .clash { fill: #d1242f; }
svg .box { fill: #d1242f22; stroke: #d1242f; } svg .link { stroke: #d1242f; stroke-dasharray: 4 3; }
</style>
)";

/// What the listing shows beside one line.
struct Margin {
  std::optional<Severity> severity;
  uint64_t wavefronts = 0, ideal = 0;
};

class HtmlWriter {
public:
  std::string write(const Report &report) {
    collectMargins(report);
    out = fmt::format("{}<h1>tilecheck: {}</h1>\n", kHead, escape(summarize(report)));
    for (const std::string &error : report.errors)
      out += fmt::format("<article class=\"error\"><p><b>not done:</b> {}</p></article>\n", escape(error));
    for (const Finding &finding : report.findings) writeFinding(finding);
    if (!report.kernels.empty()) out += "<h2>Verdicts</h2>\n";
    for (const KernelResult &kernel : report.kernels) writeVerdict(kernel);
    if (!report.layouts.empty()) out += "<h2>Shared memory</h2>\n";
    for (const KernelLayout &layout : report.layouts) out += drawLayout(layout, report.findings);
    if (!report.launches.empty()) writeLaunches(report);
    if (mostWavefronts != 0)
      out += fmt::format("<p>Beside each line below: the wavefronts of {}, in green those that it needs and in red "
                         "those that bank conflicts add.</p>\n",
                         report.launches.empty() ? "one warp's pass through it" : "all launches");
    for (const auto &[file, lines] : margins) writeListing(file, lines);
    for (const std::string &notice : report.notices)
      out += fmt::format("<p class=\"note\"><b>note:</b> {}</p>\n", escape(notice));
    return out + "</html>\n";
  }

private:
  void collectMargins(const Report &report) {
    for (const Finding &finding : report.findings) {
      std::optional<Severity> &worst = margins[finding.place.file][finding.place.line].severity;
      worst = std::max(worst, std::optional(finding.severity));
    }
    for (const KernelLayout &layout : report.layouts)
      for (const AccessCost &access : layout.accesses) {
        Margin &margin = margins[access.place.file][access.place.line];
        margin.wavefronts += access.wavefronts;
        margin.ideal += access.idealWavefronts;
        mostWavefronts = std::max(mostWavefronts, margin.wavefronts);
      }
    for (const KernelTraffic &kernel : trafficByKernel(report))
      for (const LineTraffic &line : kernel.lines) {
        Margin &margin = margins[line.file][line.line];
        margin.wavefronts += line.wavefronts;
        margin.ideal += line.idealWavefronts;
        mostWavefronts = std::max(mostWavefronts, margin.wavefronts);
      }
  }

  std::string anchorOf(const std::string &file, unsigned line) const {
    return fmt::format("f{}-{}", std::distance(margins.begin(), margins.find(file)), line);
  }

  std::string linkTo(const Place &place) {
    std::string text = escape(displayPlace(place));
    if (!margins.contains(place.file) || sources.line(place.file, place.line) == nullptr) return text;
    return fmt::format("<a href=\"#{}\">{}</a>", anchorOf(place.file, place.line), text);
  }

  void writeQuote(const Place &place) {
    if (const std::string *line = sources.line(place.file, place.line))
      out += fmt::format("<pre>{}</pre>\n", escape(*line));
  }

  void writeFinding(const Finding &finding) {
    out += fmt::format("<article class=\"{0}\"><p>{1} <b>{0}:</b> {2} <b title=\"{3}\">[{4}]</b></p>\n",
                       nameOf(finding.severity), linkTo(finding.place), escape(finding.message),
                       escape(finding.rule->summary), finding.rule->id);
    writeQuote(finding.place);
    for (const Related &related : finding.related) {
      out += fmt::format("<p>{} {}</p>\n", linkTo(related.place), escape(related.message));
      if (related.place != finding.place) writeQuote(related.place);
    }
    if (!finding.help.empty()) out += fmt::format("<p class=\"proved\"><b>help:</b> {}</p>\n", escape(finding.help));
    if (finding.rule == &rules::MissingBarrier && finding.accesses.size() == 2) out += drawRace(finding);
    if (finding.conflict) out += drawBanks(*finding.conflict, "As written");
    if (finding.advised) out += drawBanks(*finding.advised, "After the change");
    out += "</article>\n";
  }

  void writeVerdict(const KernelResult &kernel) {
    out += fmt::format("<article class=\"{0}\"><p>{1} <b>{0}:</b> {2}</p>\n", nameOf(kernel.verdict),
                       linkTo(kernel.place), escape(kernel.name));
    for (const std::string &line : detailsOf(kernel)) out += fmt::format("<p>{}</p>\n", escape(line));
    out += "</article>\n";
  }

  void writeLaunches(const Report &report) {
    out += "<h2>Launches</h2>\n<table><tr><th>Kernel<th>Launches<th>Wavefronts<th>Ideal\n";
    for (const KernelTraffic &kernel : trafficByKernel(report))
      out += fmt::format("<tr><td>{}<td>{}<td>{}<td>{}\n", escape(kernel.kernel), kernel.launches, kernel.wavefronts,
                         kernel.idealWavefronts);
    out += "</table>\n";
  }

  std::string barOf(const Margin &margin) const {
    if (margin.wavefronts == 0) return "<td><td>";
    const auto percent = [&](uint64_t count) { return 100.0 * double(count) / double(mostWavefronts); };
    return fmt::format("<td>{}<td><span class=\"bar\" title=\"ideally {}\"><i style=\"width:{:.1f}%\"></i><i "
                       "style=\"width:{:.1f}%\"></i></span>",
                       margin.wavefronts, margin.ideal, percent(margin.ideal),
                       percent(margin.wavefronts - margin.ideal));
  }

  void writeListing(const std::string &file, const std::map<unsigned, Margin> &marked) {
    const std::vector<std::string> &lines = sources.linesOf(file);
    if (lines.empty()) return;
    out += fmt::format("<h2>{}</h2>\n<div class=\"source\"><table>\n", escape(displayPath(file)));
    for (unsigned number = 1; number <= lines.size(); ++number) {
      const Margin margin = marked.contains(number) ? marked.at(number) : Margin();
      out += fmt::format("<tr id=\"{}\"{}>{}<td class=\"number\">{}<td>{}</td>\n", anchorOf(file, number),
                         margin.severity ? fmt::format(" class=\"{}\"", nameOf(*margin.severity)) : "", barOf(margin),
                         number, escape(lines[number - 1]));
    }
    out += "</table></div>\n";
  }

  Sources sources;
  std::map<std::string, std::map<unsigned, Margin>> margins;
  uint64_t mostWavefronts = 0;
  std::string out;
};

} // namespace

std::string toHtml(const Report &report) { return HtmlWriter().write(report); }

} // namespace tilecheck::report
