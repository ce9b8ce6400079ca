#include "tilecheck/runtime/session.h"

#include "tilecheck/core/error.h"
#include "tilecheck/report/formats.h"

#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cstring>
#include <fcntl.h>
#include <fstream>
#include <set>
#include <unistd.h>

namespace tilecheck::runtime {
namespace {

using nlohmann::json;
using toolchain::Path;

constexpr const char *kVariable = "TILECHECK_SESSION";
constexpr const char *kSettingsFile = "settings";
/// Where two have a function, a caller that names no version gets the first one's.
constexpr const char *kStandIns[] = {"libcudart.so.13", "libcudart.so.12", "libcuda.so.1", "libcublas.so.13",
                                     "libcublas.so.12"};

// A journal's line is a report, or one of these marks and a JSON array. An origin belongs to the next report. An empty
// line repeats the last report, as timing loops do thousands of times.
constexpr char kOriginMark = '@', kHostOperationMark = '+';

const Path &sessionFolder() {
  static const auto *const folder = new Path(toolchain::environmentVariable(kVariable));
  return *folder;
}

/// The program may clear its environment before it first calls CUDA.
[[gnu::constructor]] void rememberSession() { sessionFolder(); }

/// LD_PRELOAD cannot hold a path with a space or a colon.
Path preloadableTemporaryFolder() {
  const Path usual = std::filesystem::temp_directory_path();
  return usual.string().find_first_of(" :") == std::string::npos ? usual : "/tmp";
}

std::string markedLine(char mark, const json &items) {
  return mark + items.dump(-1, ' ', false, json::error_handler_t::replace) + '\n';
}

std::string lineOf(const LaunchOrigin &origin) {
  if (origin.calls.empty() && origin.script.file.empty()) return {};
  json calls = json::array();
  for (const auto &[binary, address] : origin.calls) calls.push_back({binary, address});
  return markedLine(kOriginMark, {calls, origin.script.file, origin.script.line});
}

LaunchOrigin readOrigin(const json &items) {
  LaunchOrigin origin{.script = {items.at(1), items.at(2)}};
  for (const json &call : items.at(0)) origin.calls.push_back({call.at(0), call.at(1)});
  return origin;
}

/// Joins journals into one report.
class Collector {
public:
  explicit Collector(const Settings &settings) : locator(settings) {}

  void read(const Path &journal) {
    std::ifstream stream(journal);
    Report entry;
    LaunchOrigin origin;
    // A last line with no end was cut short by the death of its process.
    for (std::string line; std::getline(stream, line) && !stream.eof();) {
      if (line.starts_with(kOriginMark)) {
        origin = readOrigin(json::parse(line.substr(1)));
      } else if (line.starts_with(kHostOperationMark)) {
        const json items = json::parse(line.substr(1));
        hostOperations[items.at(0)].insert(items.at(1).get<std::string>());
      } else {
        if (!line.empty()) {
          entry = report::fromJson(line);
          addLaunchSite(entry, locator.locate(std::exchange(origin, {})));
        }
        for (const std::string &notice : entry.notices) ++noticeCounts[notice];
        whole.append(entry);
      }
    }
  }

  Report finish() {
    for (std::string &notice : whole.notices)
      if (const uint64_t count = noticeCounts[notice]; count > 1) notice += fmt::format(" ({} times)", count);
    for (const auto &[library, operations] : hostOperations)
      whole.addNotice(fmt::format("{}'s {} ran on the host, unchecked", library, fmt::join(operations, ", ")));
    return std::move(whole);
  }

private:
  SourceLocator locator;
  Report whole;
  std::map<std::string, uint64_t> noticeCounts;
  std::map<std::string, std::set<std::string>> hostOperations;
};

} // namespace

Session::Session(Settings settings, const Path &libraryFolder)
    : settings(std::move(settings)), home(preloadableTemporaryFolder()) {
  toolchain::writeFile(folder() / kSettingsFile, serialize(this->settings));
  for (const char *name : kStandIns) {
    toolchain::requireFile(libraryFolder / name);
    create_symlink(libraryFolder / name, folder() / name);
  }
  // The stand-ins look for it beside their own names.
  create_symlink(libraryFolder / "libtilecheck.so", folder() / "libtilecheck.so");
  // And it looks there for the libraries that were installed with it.
  create_directory_symlink(libraryFolder, folder() / "installed");
  create_symlink(libraryFolder / "libcuda.so.1", folder() / "libcuda.so");
}

void Session::attach(toolchain::Process &process) const {
  const auto extend = [&](const char *variable, const Path &entry) {
    std::string &list =
        process.environment.try_emplace(variable, toolchain::environmentVariable(variable)).first->second;
    list += (list.empty() ? "" : ":") + entry.string();
  };
  // LD_LIBRARY_PATH alone would lose to the RPATH that CMake and conda give a program.
  for (const char *name : kStandIns) extend("LD_PRELOAD", folder() / name);
  // For programs that open the driver as libcuda.so.
  extend("LD_LIBRARY_PATH", folder());
  process.environment[kVariable] = folder();
  // The address sanitizer expects to be the first library, though nothing here competes with it.
  process.environment["ASAN_OPTIONS"] = "verify_asan_link_order=0:" + toolchain::environmentVariable("ASAN_OPTIONS");
}

std::vector<Path> Session::journals() const {
  std::vector<Path> paths;
  for (const auto &entry : std::filesystem::directory_iterator(folder()))
    if (entry.path().extension() == ".journal") paths.push_back(entry.path());
  std::ranges::sort(paths);
  return paths;
}

bool Session::wasUsed() const { return !journals().empty(); }

bool Session::wasUsedBy(int process) const {
  const std::string ending = fmt::format("-{}.journal", process);
  return std::ranges::any_of(journals(), [&](const Path &path) { return path.string().ends_with(ending); });
}

Report Session::collect() const {
  Collector collector(settings);
  for (const Path &journal : journals()) collector.read(journal);
  return collector.finish();
}

bool Journal::isWanted() { return !sessionFolder().empty(); }

Journal::Journal() : given(deserializeSettings(toolchain::readFile(sessionFolder() / kSettingsFile))) { open(); }

Journal::~Journal() { close(file); }

void Journal::open() {
  owner = getpid();
  lastEntry.clear();
  // Names sort by the time of a process's first call.
  const Path path = sessionFolder() / fmt::format("{:020}-{}.journal",
                                                  std::chrono::steady_clock::now().time_since_epoch().count(), owner);
  file = ::open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
  if (file < 0) throw Error("cannot write '{}': {}", path.string(), std::strerror(errno));
}

void Journal::write(const Report &report, const LaunchOrigin &origin) {
  append(lineOf(origin) + report::toJsonLine(report));
}

void Journal::writeHostOperation(std::string_view library, std::string_view operation) {
  append(markedLine(kHostOperationMark, json::array({library, operation})));
  lastEntry.clear();
}

void Journal::append(std::string entry) {
  if (owner != getpid()) open();
  for (std::string_view rest = entry == lastEntry ? std::string_view("\n") : entry; !rest.empty();) {
    const ssize_t count = ::write(file, rest.data(), rest.size());
    if (count < 0 && errno != EINTR)
      throw Error("cannot write to '{}': {}", sessionFolder().string(), std::strerror(errno));
    rest.remove_prefix(std::max<ssize_t>(count, 0));
  }
  lastEntry = std::move(entry);
}

} // namespace tilecheck::runtime
