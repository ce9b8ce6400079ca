// One page with no script and nothing to fetch.
#include "costs.h"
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
.figures { overflow-x: auto; font-size: 13px; } .figures th { vertical-align: bottom; }
.figures th, .figures td { text-align: right; white-space: nowrap; } .figures .text { text-align: left; }
.figures tr:nth-child(even) { background: #8881; } .figures th[colspan] { text-align: center; }
.figures code { display: block; max-width: 17rem; overflow: hidden; text-overflow: ellipsis; }
.figures .bar { margin-top: .35rem; } .over { color: #d1242f; font-weight: 600; }
.legend { font-size: 13px; list-style: none; padding: 0; } .legend li { margin: .15rem 0; }
.legend i { display: inline-block; width: .8rem; height: .8rem; margin-right: .4rem; background: var(--tone); }
.legend .free { --tone: #1f9447; } .legend .clash { --tone: #d1242f; }
.legend .array { --tone: #8886; } .legend .view { --tone: #2f7de1; }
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

constexpr std::string_view kLegend = R"(<h2>Legend</h2>
<ul class="legend">
<li><i class="free"></i>In a bar, the turns that the bytes need. Among the banks, a lane that waits for no other.
<li><i class="clash"></i>In a bar, the turns that the access pattern adds. Among the banks, a lane that shares its bank
with another word of its phase. In a map of memory, an overlap.
<li><i class="array"></i>A shared array. <i class="view"></i>A pointer into one.
<li>A <em>wavefront</em> is one turn of the 32 banks of shared memory. A warp's request is served in <em>phases</em>: 32
lanes at once for up to 4 bytes each, 16 for 8 bytes and 8 for 16 bytes. Lanes of different phases never conflict.
<li>A <em>sector</em> is 32 bytes of global memory. <em>Ideal</em> is the least that the same bytes could take.
</ul>
)";

/// The rest of a longer table is folded away.
constexpr size_t kRowsShown = 12;

std::string barOf(uint64_t actual, uint64_t ideal, uint64_t most) {
  const auto percent = [&](uint64_t count) { return 100.0 * double(count) / double(std::max<uint64_t>(most, 1)); };
  return fmt::format("<span class=\"bar\" title=\"ideally {}\"><i style=\"width:{:.1f}%\"></i><i "
                     "style=\"width:{:.1f}%\"></i></span>",
                     ideal, percent(ideal), percent(actual - ideal));
}

/// The figure and its ideal.
std::string cellsOf(const Traffic &traffic, const std::string &actual, const std::string &ideal) {
  if (traffic.requests == 0) return "<td><td>";
  return fmt::format("<td{}>{}<td>{}", traffic.excess() != 0 ? " class=\"over\"" : "", actual, ideal);
}

std::string totalsOf(const Traffic &traffic) {
  return cellsOf(traffic, std::to_string(traffic.actual), std::to_string(traffic.ideal));
}

/// What the listing shows beside one line.
struct Margin {
  std::optional<Severity> severity;
  uint64_t wavefronts = 0, ideal = 0;
};

class HtmlWriter {
public:
  std::string write(const Report &report) {
    const std::vector<KernelCost> costs = report.launches.empty() ? costsOfLayouts(report) : costsOfLaunches(report);
    collectMargins(report, costs);
    out = fmt::format("{}<h1>tilecheck: {}</h1>\n", kHead, escape(summarize(report)));
    for (const std::string &error : report.errors)
      out += fmt::format("<article class=\"error\"><p><b>not done:</b> {}</p></article>\n", escape(error));
    writeCosts(costs, !report.launches.empty());
    out += kLegend;
    if (!report.findings.empty()) out += "<h2>Findings</h2>\n";
    for (const Finding &finding : report.findings) writeFinding(finding);
    if (!report.kernels.empty()) out += "<h2>Verdicts</h2>\n";
    for (const KernelResult &kernel : report.kernels) writeVerdict(kernel);
    if (!report.layouts.empty()) out += "<h2>Shared memory</h2>\n";
    for (const KernelLayout &layout : report.layouts) out += drawLayout(layout, report.findings);
    if (!report.launches.empty()) writeLaunches(costs);
    if (mostWavefronts != 0)
      out += fmt::format("<p>Beside each line below: the wavefronts of {}.</p>\n",
                         report.launches.empty() ? "one warp's pass through it" : "all launches");
    for (const auto &[file, lines] : margins) writeListing(file, lines);
    for (const std::string &notice : report.notices)
      out += fmt::format("<p class=\"note\"><b>note:</b> {}</p>\n", escape(notice));
    return out + "</html>\n";
  }

private:
  void collectMargins(const Report &report, std::span<const KernelCost> costs) {
    for (const Finding &finding : report.findings) {
      std::optional<Severity> &worst = margins[finding.place.file][finding.place.line].severity;
      worst = std::max(worst, std::optional(finding.severity));
    }
    for (const KernelCost &kernel : costs)
      for (const auto &[place, line] : kernel.lines) {
        Margin &margin = margins[place.file][place.line];
        margin.wavefronts += line.shared.actual;
        margin.ideal += line.shared.ideal;
        mostWavefronts = std::max(mostWavefronts, margin.wavefronts);
      }
  }

  std::string anchorOf(const std::string &file, unsigned line) const {
    return fmt::format("f{}-{}", std::distance(margins.begin(), margins.find(file)), line);
  }

  std::string linkTo(const Place &place, bool isShort = false) {
    std::string text = escape(isShort ? shortPlace(place) : displayPlace(place));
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

  struct Row {
    const std::string *kernel;
    Place place;
    LineCost cost;

    uint64_t excess() const { return cost.shared.excess() + cost.global.excess(); }
    uint64_t total() const { return cost.shared.actual + cost.global.actual; }
  };

  void writeRows(std::span<const Row> rows, uint64_t most, bool hasSectors) {
    out += fmt::format(
        "<div class=\"figures\"><table class=\"costs\">\n<tr><th colspan=\"6\"><th colspan=\"2\">Wavefronts{}\n"
        "<tr><th class=\"text\">Line<th class=\"text\">Kernel<th class=\"text\">Code<th>Excess<th><th>Conflict"
        "<th>Taken<th>Ideal{}\n",
        hasSectors ? "<th colspan=\"2\">Sectors a request" : "", hasSectors ? "<th>Taken<th>Ideal" : "");
    for (const Row &row : rows) {
      const Traffic &global = row.cost.global;
      const std::string *line = sources.line(row.place.file, row.place.line);
      const std::string code =
          escape(line != nullptr ? line->substr(std::min(line->find_first_not_of(" \t"), line->size())) : "");
      out += fmt::format("<tr><td class=\"text\">{}<td class=\"text\">{}<td class=\"text\"><code title=\"{}\">{}</code>"
                         "<td>{}<td>{}<td>{}{}{}\n",
                         linkTo(row.place, true), escape(*row.kernel), code, code, row.excess(),
                         barOf(row.total(), row.total() - row.excess(), most),
                         row.cost.degree > 1 ? fmt::format("{}-way", row.cost.degree) : "", totalsOf(row.cost.shared),
                         hasSectors ? cellsOf(global, global.perRequest(global.actual), global.perRequest(global.ideal))
                                    : "");
    }
    out += "</table></div>\n";
  }

  void writeCosts(std::span<const KernelCost> kernels, bool areOfLaunches) {
    std::vector<Row> rows;
    for (const KernelCost &kernel : kernels)
      for (const auto &[place, line] : kernel.lines) rows.push_back({&kernel.kernel, place, line});
    if (rows.empty()) return;
    std::ranges::stable_sort(rows, std::greater(), [](const Row &row) { return std::pair(row.excess(), row.total()); });
    const uint64_t most = std::ranges::max(rows, {}, &Row::total).total();
    out += fmt::format("<h2>Lines by cost</h2>\n<p>Sorted by excess: the {} beyond the ideal, in {}.</p>\n",
                       areOfLaunches ? "wavefronts and sectors" : "wavefronts",
                       areOfLaunches ? "all launches" : "one warp's costliest pass through the line");
    const size_t shown = std::min(rows.size(), kRowsShown);
    writeRows(std::span(rows).first(shown), most, areOfLaunches);
    if (shown == rows.size()) return;
    out += fmt::format("<details><summary>{}</summary>\n", countOf(rows.size() - shown, "more line"));
    writeRows(std::span(rows).subspan(shown), most, areOfLaunches);
    out += "</details>\n";
  }

  void writeLaunches(std::span<const KernelCost> kernels) {
    out += "<h2>Launches</h2>\n<div class=\"figures\"><table><tr><th class=\"text\">Kernel<th>Launches<th>Wavefronts"
           "<th>Ideal<th>Sectors<th>Ideal<th class=\"text\">Occupancy\n";
    for (const KernelCost &kernel : kernels)
      out += fmt::format("<tr><td class=\"text\">{}<td>{}{}{}<td class=\"text\">{}\n", escape(kernel.kernel),
                         kernel.launches, totalsOf(kernel.shared), totalsOf(kernel.global), describeResources(kernel));
    out += "</table></div>\n";
  }

  std::string cellsBeside(const Margin &margin) const {
    if (margin.wavefronts == 0) return "<td><td>";
    return fmt::format("<td>{}<td>{}", margin.wavefronts, barOf(margin.wavefronts, margin.ideal, mostWavefronts));
  }

  void writeListing(const std::string &file, const std::map<unsigned, Margin> &marked) {
    const std::vector<std::string> &lines = sources.linesOf(file);
    if (lines.empty()) return;
    out += fmt::format("<h2>{}</h2>\n<div class=\"source\"><table>\n", escape(displayPath(file)));
    for (unsigned number = 1; number <= lines.size(); ++number) {
      const Margin margin = marked.contains(number) ? marked.at(number) : Margin();
      out += fmt::format("<tr id=\"{}\"{}>{}<td class=\"number\">{}<td>{}</td>\n", anchorOf(file, number),
                         margin.severity ? fmt::format(" class=\"{}\"", nameOf(*margin.severity)) : "",
                         cellsBeside(margin), number, escape(lines[number - 1]));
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
