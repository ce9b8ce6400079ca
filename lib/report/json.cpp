#include "summary.h"
#include "tilecheck/core/error.h"
#include "tilecheck/report/formats.h"

#include <nlohmann/json.hpp>

namespace tilecheck::report {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kSchema = 1;

template <class Item, class Write> Json writeAll(const std::vector<Item> &items, Write write) {
  Json list = Json::array();
  for (const Item &item : items) list.push_back(write(item));
  return list;
}

template <class Read> auto readAll(const Json &list, Read read) {
  std::vector<decltype(read(list))> items;
  for (const Json &item : list) items.push_back(read(item));
  return items;
}

template <class Enum> Enum readName(const Json &name, std::initializer_list<Enum> values) {
  for (const Enum value : values)
    if (nameOf(value) == name.get<std::string>()) return value;
  throw Error("a report holds the unknown word {}", name.dump());
}

const Rule *readRule(const Json &id) {
  if (const Rule *rule = findRule(id.get<std::string>())) return rule;
  throw Error("a report names the unknown rule {}", id.dump());
}

Json writeDim3(Dim3 value) { return {value.x, value.y, value.z}; }
Dim3 readDim3(const Json &json) { return {json.at(0), json.at(1), json.at(2)}; }

Json withPlace(Json json, const Place &place) {
  json.update({{"file", place.file}, {"line", place.line}, {"column", place.column}});
  return json;
}
Place readPlace(const Json &json) { return {json.at("file"), json.at("line"), json.value("column", 0U)}; }

Json writeWitness(const Witness &witness) {
  Json json{{"grid", writeDim3(witness.grid)},
            {"block", writeDim3(witness.block)},
            {"blockIndex", writeDim3(witness.blockIndex)},
            {"threads", writeAll(witness.threads, writeDim3)}};
  if (witness.byte) json["byte"] = *witness.byte;
  return json;
}

Witness readWitness(const Json &json) {
  Witness witness{readDim3(json.at("grid")), readDim3(json.at("block")), readDim3(json.at("blockIndex")),
                  readAll(json.at("threads"), readDim3)};
  if (json.contains("byte")) witness.byte = json["byte"].get<int64_t>();
  return witness;
}

Json writeAccess(const Access &access) {
  return withPlace({{"thread", access.thread}, {"action", access.action}, {"name", access.name}}, access.place);
}
Access readAccess(const Json &json) { return {readPlace(json), json.at("thread"), json.at("action"), json.at("name")}; }

Json writeRequest(const BankRequest &request) {
  return {{"degree", request.degree},
          {"bytes", request.bytes},
          {"lanes", request.lanes},
          {"crowded", request.crowded},
          {"offsets", request.offsets}};
}
BankRequest readRequest(const Json &json) {
  return {json.at("degree"), json.at("bytes"), json.at("lanes"), json.at("crowded"), json.at("offsets")};
}

Json writeFix(const Fix &fix) {
  return withPlace(
      {{"description", fix.description}, {"text", fix.text}, {"endLine", fix.end.line}, {"endColumn", fix.end.column}},
      fix.begin);
}
Fix readFix(const Json &json) {
  return {json.at("description"),
          readPlace(json),
          {json.at("file"), json.at("endLine"), json.at("endColumn")},
          json.at("text")};
}

Json writeFinding(const Finding &finding) {
  Json json = withPlace({{"rule", finding.rule->id},
                         {"severity", nameOf(finding.severity)},
                         {"kernel", finding.kernel},
                         {"message", finding.message}},
                        finding.place);
  json["related"] = writeAll(
      finding.related, [](const Related &related) { return withPlace({{"message", related.message}}, related.place); });
  if (!finding.help.empty()) json["help"] = finding.help;
  if (finding.witness) json["witness"] = writeWitness(*finding.witness);
  if (!finding.accesses.empty()) json["accesses"] = writeAll(finding.accesses, writeAccess);
  if (finding.conflict) json["conflict"] = writeRequest(*finding.conflict);
  if (finding.advised) json["advised"] = writeRequest(*finding.advised);
  if (finding.fix) json["fix"] = writeFix(*finding.fix);
  if (!finding.folded.empty()) json["folded"] = writeAll(finding.folded, writeFinding);
  return json;
}

Finding readFinding(const Json &json) {
  Finding finding{.rule = readRule(json.at("rule")),
                  .severity = readName(json.at("severity"), {Severity::Note, Severity::Warning, Severity::Error}),
                  .kernel = json.at("kernel"),
                  .message = json.at("message"),
                  .place = readPlace(json),
                  .related = readAll(json.at("related"),
                                     [](const Json &item) { return Related{readPlace(item), item.at("message")}; }),
                  .help = json.value("help", "")};
  if (json.contains("witness")) finding.witness = readWitness(json["witness"]);
  if (json.contains("accesses")) finding.accesses = readAll(json["accesses"], readAccess);
  if (json.contains("conflict")) finding.conflict = readRequest(json["conflict"]);
  if (json.contains("advised")) finding.advised = readRequest(json["advised"]);
  if (json.contains("fix")) finding.fix = readFix(json["fix"]);
  if (json.contains("folded"))
    for (const Json &inner : json["folded"]) finding.folded.push_back(readFinding(inner));
  return finding;
}

Json writeKernel(const KernelResult &kernel) {
  Json json = withPlace({{"name", kernel.name}}, kernel.place);
  json.update({{"verdict", nameOf(kernel.verdict)},
               {"provedRules", writeAll(kernel.provedRules, [](const Rule *rule) { return rule->id; })},
               {"assumptions", kernel.assumptions},
               {"reasons", kernel.reasons}});
  if (kernel.isAccepted) json["isAccepted"] = true;
  return json;
}

KernelResult readKernel(const Json &json) {
  return {.name = json.at("name"),
          .place = readPlace(json),
          .verdict = readName(json.at("verdict"), {Verdict::Proved, Verdict::Conditional, Verdict::Unknown,
                                                   Verdict::Unchecked, Verdict::Faulty}),
          .provedRules = readAll(json.at("provedRules"), readRule),
          .assumptions = json.at("assumptions"),
          .reasons = json.at("reasons"),
          .isAccepted = json.value("isAccepted", false)};
}

Json writeLine(const LineTraffic &line) {
  return {{"file", line.file},
          {"line", line.line},
          {"requests", line.requests},
          {"wavefronts", line.wavefronts},
          {"idealWavefronts", line.idealWavefronts}};
}

LineTraffic readLine(const Json &json) {
  return {json.at("file"), json.at("line"), json.at("requests"), json.at("wavefronts"), json.at("idealWavefronts")};
}

Json writeSectors(const LineSectors &line) {
  return {{"file", line.file},
          {"line", line.line},
          {"requests", line.requests},
          {"sectors", line.sectors},
          {"idealSectors", line.idealSectors}};
}

LineSectors readSectors(const Json &json) {
  return {json.at("file"), json.at("line"), json.at("requests"), json.at("sectors"), json.at("idealSectors")};
}

std::optional<ThreadResources> readResources(const Json &launch) {
  if (!launch.contains("registers")) return std::nullopt;
  ThreadResources resources{launch["registers"], launch.at("stackBytes")};
  if (launch.contains("spillBytes")) resources.spillBytes = launch["spillBytes"].get<uint32_t>();
  return resources;
}

Json writeLaunch(const LaunchResult &launch) {
  Json json{{"kernel", launch.kernel},
            {"grid", writeDim3(launch.grid)},
            {"block", writeDim3(launch.block)},
            {"signature", launch.signature},
            {"dynamicBytes", launch.dynamicBytes},
            {"count", launch.count},
            {"wavefronts", launch.wavefronts},
            {"idealWavefronts", launch.idealWavefronts},
            {"lines", writeAll(launch.lines, writeLine)},
            {"globalLines", writeAll(launch.globalLines, writeSectors)}};
  if (const std::optional<ThreadResources> &resources = launch.resources) {
    json.update({{"registers", resources->registers},
                 {"stackBytes", resources->stackBytes},
                 {"blocksPerSm", launch.blocksPerSm}});
    if (resources->spillBytes) json["spillBytes"] = *resources->spillBytes;
  }
  return json;
}

LaunchResult readLaunch(const Json &json) {
  return {.kernel = json.at("kernel"),
          .grid = readDim3(json.at("grid")),
          .block = readDim3(json.at("block")),
          .wavefronts = json.at("wavefronts"),
          .idealWavefronts = json.at("idealWavefronts"),
          .lines = readAll(json.at("lines"), readLine),
          .count = json.at("count"),
          .signature = json.at("signature"),
          .dynamicBytes = json.at("dynamicBytes"),
          .globalLines = readAll(json.value("globalLines", Json::array()), readSectors),
          .resources = readResources(json),
          .blocksPerSm = json.value("blocksPerSm", uint64_t{0})};
}

Json writeEntry(const LayoutEntry &entry) {
  return {{"name", entry.name},
          {"type", entry.type},
          {"offset", entry.offset},
          {"bytes", entry.bytes},
          {"isView", entry.isView}};
}
LayoutEntry readEntry(const Json &json) {
  return {json.at("name"), json.at("type"), json.at("offset"), json.at("bytes"), json.at("isView")};
}

Json writeCost(const AccessCost &cost) {
  return withPlace({{"name", cost.name},
                    {"isWrite", cost.isWrite},
                    {"degree", cost.degree},
                    {"wavefronts", cost.wavefronts},
                    {"idealWavefronts", cost.idealWavefronts}},
                   cost.place);
}
AccessCost readCost(const Json &json) {
  return {readPlace(json),   json.at("name"),       json.at("isWrite"),
          json.at("degree"), json.at("wavefronts"), json.at("idealWavefronts")};
}

Json writeLayout(const KernelLayout &layout) {
  Json json = withPlace({{"name", layout.name}, {"kernel", layout.kernel}}, layout.place);
  json.update({{"block", writeDim3(layout.block)},
               {"isBlockGuessed", layout.isBlockMadeUp},
               {"staticBytes", layout.staticBytes},
               {"dynamicBytes", layout.dynamicBytes},
               {"areDynamicBytesGuessed", layout.areDynamicBytesMadeUp},
               {"entries", writeAll(layout.entries, writeEntry)},
               {"accesses", writeAll(layout.accesses, writeCost)}});
  if (layout.launchPlace) json["launch"] = withPlace(Json::object(), *layout.launchPlace);
  if (!layout.problem.empty()) json["problem"] = layout.problem;
  return json;
}

KernelLayout readLayout(const Json &json) {
  return {.name = json.at("name"),
          .kernel = json.at("kernel"),
          .place = readPlace(json),
          .launchPlace = json.contains("launch") ? std::optional(readPlace(json["launch"])) : std::nullopt,
          .block = readDim3(json.at("block")),
          .isBlockMadeUp = json.at("isBlockGuessed"),
          .areDynamicBytesMadeUp = json.at("areDynamicBytesGuessed"),
          .entries = readAll(json.at("entries"), readEntry),
          .staticBytes = json.at("staticBytes"),
          .dynamicBytes = json.at("dynamicBytes"),
          .accesses = readAll(json.at("accesses"), readCost),
          .problem = json.value("problem", "")};
}

std::optional<Shard> readShard(const Json &report) {
  if (!report.contains("shard")) return std::nullopt;
  return Shard{report["shard"].at("index"), report["shard"].at("count")};
}

std::string writeReport(const Report &report, int indent) {
  Json json{{"schema", kSchema},
            {"findings", writeAll(report.findings, writeFinding)},
            {"kernels", writeAll(report.kernels, writeKernel)},
            {"launches", writeAll(report.launches, writeLaunch)},
            {"layouts", writeAll(report.layouts, writeLayout)},
            {"errors", report.errors},
            {"notices", report.notices}};
  if (report.shard) json["shard"] = {{"index", report.shard->index}, {"count", report.shard->count}};
  // A path need not be UTF-8.
  return json.dump(indent, ' ', false, Json::error_handler_t::replace) + '\n';
}

} // namespace

std::string toJson(const Report &report) { return writeReport(report, 2); }
std::string toJsonLine(const Report &report) { return writeReport(report, -1); }

Report fromJson(std::string_view text) try {
  const Json json = Json::parse(text);
  if (json.at("schema") != kSchema)
    throw Error("a report has schema {}, and this version reads {}", json["schema"].dump(), kSchema);
  return {.findings = readAll(json.at("findings"), readFinding),
          .kernels = readAll(json.at("kernels"), readKernel),
          .launches = readAll(json.at("launches"), readLaunch),
          .errors = json.at("errors"),
          .notices = json.at("notices"),
          .layouts = readAll(json.at("layouts"), readLayout),
          .shard = readShard(json)};
} catch (const Json::exception &failure) {
  throw Error("not a tilecheck report: {}", failure.what());
}

} // namespace tilecheck::report
