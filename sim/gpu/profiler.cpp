// Nsight Compute charges an instruction to the innermost inlined line, and needs the source files. The simulator
// charges it to the user's own line. So the PTX is given a stand-in source file, with one line for each of the user's.
#include "profiler.h"

#include "tilecheck/core/error.h"
#include "tilecheck/core/libraries.h"
#include "tilecheck/gpu/gpu.h"
#include "tilecheck/toolchain/process.h"

#include <algorithm>
#include <ranges>

namespace tilecheck::gpu {
namespace {

using toolchain::Path;

/// Replaces each line that starts with `directive` by what `rewrite` makes of the rest of it.
template <class Rewrite>
std::string rewriteDirectives(std::string_view ptx, std::string_view directive, Rewrite rewrite) {
  std::string result;
  for (const auto part : std::views::split(ptx, '\n')) {
    const std::string_view line(part.begin(), part.end());
    const std::string_view words = line.substr(std::min(line.find_first_not_of(" \t"), line.size()));
    const bool matches = words.starts_with(directive) && words.find_first_of(" \t") == directive.size();
    result += matches ? rewrite(words.substr(directive.size())) : std::string(line);
    result += '\n';
  }
  return result;
}

/// A file's number, a line and a column.
using Location = std::array<unsigned long, 3>;

Location readLocation(std::string_view text) {
  const std::string copy(text);
  char *next = const_cast<char *>(copy.c_str());
  Location location{};
  for (unsigned long &number : location) number = std::strtoul(next, &next, 10);
  return location;
}

std::string quotedPath(std::string_view text) {
  const size_t open = text.find('"') + 1;
  return std::string(text.substr(open, text.find('"', open) - open));
}

/// Makes every .loc name the user's own line, with `encode(location, path)` as the directive's operands.
template <class Encode>
std::string flattenLocations(const std::string &ptx, std::span<const std::string> libraryFolders, Encode encode) {
  std::map<unsigned long, std::string> files;
  rewriteDirectives(ptx, ".file",
                    [&](std::string_view rest) { return files[readLocation(rest)[0]] = quotedPath(rest); });

  std::map<Location, Location> userLocations;
  return rewriteDirectives(ptx, ".loc", [&](std::string_view rest) {
    constexpr std::string_view kCaller = "inlined_at";
    const Location own = readLocation(rest);
    const size_t caller = rest.rfind(kCaller);
    const bool isLibrary = isLibraryFile(files[own[0]], libraryFolders);
    const Location user = isLibrary && caller != std::string_view::npos
                              ? userLocations[readLocation(rest.substr(caller + kCaller.size()))]
                              : own;
    userLocations[own] = user;
    return ".loc " + encode(user, files[user[0]]);
  });
}

/// Every field is quoted, and the stand-in source has no quotes of its own.
std::vector<std::string_view> fieldsOf(std::string_view row) {
  std::vector<std::string_view> fields;
  if (!row.starts_with('"')) return fields;
  for (const auto field : std::views::split(row.substr(1, row.rfind('"') - 1), std::string_view("\",\"")))
    fields.emplace_back(field.begin(), field.end());
  return fields;
}

uint64_t countIn(std::string_view field) {
  std::string digits(field);
  std::erase(digits, ',');
  return std::strtoull(digits.c_str(), nullptr, 10);
}

} // namespace

std::map<uint64_t, LineCounts> parseSourcePage(std::string_view csv) {
  struct Column {
    std::string_view title, metric;
    uint64_t LineCounts::*count;
  };
  // A kernel that does not use one kind of memory has no columns for it.
  constexpr Column kColumns[] = {
      {"L1 Wavefronts Shared", "memory_l1_wavefronts_shared", &LineCounts::wavefronts},
      {"L1 Wavefronts Shared Ideal", "memory_l1_wavefronts_shared_ideal", &LineCounts::idealWavefronts},
      {"L2 Theoretical Sectors Global", "memory_l2_theoretical_sectors_global", &LineCounts::sectors},
      {"L2 Theoretical Sectors Global Ideal", "memory_l2_theoretical_sectors_global_ideal", &LineCounts::idealSectors}};
  std::map<uint64_t, LineCounts> lines;
  std::vector<std::string_view> titles;
  for (const auto row : std::views::split(csv, '\n')) {
    const std::vector<std::string_view> fields = fieldsOf({row.begin(), row.end()});
    if (fields.empty()) continue;
    if (fields.front() == "Line No") titles = fields;
    const uint64_t line = countIn(fields.front());
    for (size_t at = 0; line != 0 && at < std::min(titles.size(), fields.size()); ++at)
      for (const Column &column : kColumns)
        lines[line].*column.count +=
            titles[at] == column.title || titles[at] == column.metric ? countIn(fields[at]) : 0;
  }
  return lines;
}

std::optional<Path> findProfiler() {
  if (std::optional<Path> onPath = toolchain::findProgram("ncu")) return onPath;
  const Path inToolkit = Path(toolchain::environmentVariable("CUDA_HOME")) / "bin/ncu";
  return inToolkit.is_absolute() && exists(inToolkit) ? std::optional(inToolkit) : std::nullopt;
}

void measureTraffic(const Path &profiler, std::vector<std::string> launcher, Recording recording, Results &results) {
  const toolchain::TemporaryFolder folder;
  const Path source = folder.path() / "lines.cu", file = folder.path() / "launch.recording";
  std::vector<Place> lines;
  std::string sourceText;
  for (std::string &ptx : recording.ptx) {
    ptx = flattenLocations(ptx, recording.libraryFolders, [&](Location location, const std::string &path) {
      auto known = std::ranges::find(lines, Place{path, unsigned(location[1])});
      if (known == lines.end()) {
        known = lines.insert(known, {path, unsigned(location[1])});
        sourceText += "line;\n";
      }
      return fmt::format("{} {} 1", location[0], known - lines.begin() + 1);
    });
    ptx = rewriteDirectives(ptx, ".file", [&](std::string_view rest) {
      return fmt::format(".file {} \"{}\"", readLocation(rest)[0], source.string());
    });
  }
  if (lines.empty()) throw Error("the code has no line information; build it with -lineinfo");
  toolchain::writeFile(source, sourceText);
  save(recording, file);

  launcher.insert(launcher.begin(), {profiler, "--section=SourceCounters", "--clock-control=none", "--page=source",
                                     "--print-source=cuda,sass", "--csv"});
  launcher.push_back(file);
  const toolchain::Ending ending = toolchain::runCaptured({launcher});
  const std::map<uint64_t, LineCounts> measured = parseSourcePage(ending.output);
  if (ending.status != 0 || measured.empty()) {
    const size_t complaint = ending.output.find("==ERROR==");
    const std::string_view text =
        std::string_view(ending.output).substr(complaint == std::string::npos ? 0 : complaint);
    throw Error("Nsight Compute gave no counts: {}", text.substr(0, text.find('\n')));
  }
  results.hasWavefronts = results.hasSectors = true;
  for (const auto &[number, count] : measured) {
    if (number > lines.size()) continue;
    const Place &place = lines[number - 1];
    if (count.wavefronts != 0)
      results.lines.push_back({place.file, place.line, 0, count.wavefronts, count.idealWavefronts});
    if (count.sectors != 0)
      results.globalLines.push_back({place.file, place.line, 0, count.sectors, count.idealSectors});
  }
}

void removeFolders(Recording &recording) {
  for (std::string &ptx : recording.ptx) {
    ptx = flattenLocations(ptx, recording.libraryFolders, [](Location location, const std::string &) {
      return fmt::format("{} {} {}", location[0], location[1], location[2]);
    });
    ptx = rewriteDirectives(ptx, ".file", [](std::string_view rest) {
      return fmt::format(".file {} \"{}\"", readLocation(rest)[0], Path(quotedPath(rest)).filename().string());
    });
  }
  recording.libraryFolders.clear();
  for (LineTraffic &line : recording.results.lines) line.file = Path(line.file).filename();
  for (LineSectors &line : recording.results.globalLines) line.file = Path(line.file).filename();
}

} // namespace tilecheck::gpu
