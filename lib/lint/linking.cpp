#include "linking.h"

#include "name_index.h"
#include "result_cache.h"
#include "tilecheck/core/texts.h"
#include "tilecheck/frontend/other_files.h"
#include "tilecheck/frontend/ptx_input.h"
#include "worker_pool.h"

#include <algorithm>
#include <unistd.h>

namespace tilecheck::analysis {
namespace {

using frontend::FileSummary;
using frontend::OtherFiles;
using frontend::ParseRequest;
using toolchain::Path;

/// Further calls of one function count as one of which nothing is known.
constexpr size_t kMaxCalls = 64;
/// Files that call one another in a circle may never settle. After this many summaries, a file's callers are lost.
constexpr unsigned kMaxSummaries = 4;

bool isCudaSource(const ParseRequest &request) {
  return !frontend::holdsPtx(request.file) && !frontend::holdsIr(request.file);
}

size_t sharedFolders(const Path &one, const Path &other) {
  return std::distance(one.begin(), std::mismatch(one.begin(), one.end(), other.begin(), other.end()).first);
}

/// One file with one set of flags.
struct Unit {
  ParseRequest request;
  std::optional<FileSummary> summary;
  /// What that was made with, as text, and how many were made.
  std::string given;
  unsigned summaryCount = 0;
};

/// Summarizes the files that lead to the kernels being checked, callers first, until no summary would change.
class Linker {
public:
  Linker(std::span<const ParseRequest> files, const LintOptions &options) : names(files), options(options) {
    for (const ParseRequest &file : files)
      if (!find(file)) units.emplace(file.file, Unit{file});
  }

  bool needsOthers(const ParseRequest &file) const { return isCudaSource(file) && names[file.file].needsOthers; }

  /// For files that have the same target.
  void link(const std::vector<ParseRequest *> &files) {
    for (auto &[path, unit] : units) {
      if (unit.summary && unit.summary->usesTarget) unit.summary.reset();
      unit.summaryCount = 0;
      unit.request.target = files.front()->target;
      unit.request.architecture.clear();
      unit.request.otherTargets.clear();
    }
    do {
      needed.clear();
      importers.clear();
      wanted.clear();
      for (const ParseRequest *file : files) needKernelsOf(*find(*file));
      indexSummaries();
    } while (summarize(nextUnits()));
    for (ParseRequest *file : files) {
      OtherFiles others = othersOf(*find(*file), [](const FileSummary::Entry &entry) { return entry.launches; });
      if (!others.calls.empty() || !others.values.empty() || !others.optIns.empty())
        file->otherFiles = std::make_shared<OtherFiles>(std::move(others));
      file->deviceFiles = deviceFilesOf(*file);
    }
  }

private:
  Unit *find(const ParseRequest &file) {
    for (auto [entry, end] = units.equal_range(file.file); entry != end; ++entry)
      if (entry->second.request.options.nvccArguments() == file.options.nvccArguments()) return &entry->second;
    return nullptr;
  }

  std::vector<Unit *> unitsOf(const std::set<Path> &files) {
    std::vector<Unit *> found;
    for (const Path &file : files)
      for (auto [entry, end] = units.equal_range(file); entry != end; ++entry) found.push_back(&entry->second);
    return found;
  }

  void needImportsOf(const Unit &unit) {
    if (!importers.insert(&unit).second) return;
    for (const auto &[symbol, name] : unit.summary->imports) {
      for (Unit *definer : unitsOf(names.definersOf(name))) {
        needed.insert(definer);
        if (definer->summary && unit.summary->deviceImports.contains(symbol)) needImportsOf(*definer);
      }
    }
  }

  void needKernelsOf(Unit &unit) {
    needed.insert(&unit);
    if (!unit.summary) return;
    needImportsOf(unit);
    for (const auto &[symbol, entry] : unit.summary->entries)
      if (entry.launches) needCallersOf(symbol, entry.name);
  }

  void needCallersOf(const std::string &symbol, const std::string &name) {
    if (!wanted.insert(symbol).second) return;
    for (Unit *user : unitsOf(names.usersOf(name))) {
      needed.insert(user);
      if (!user->summary) continue;
      if (user->summary->calls.contains(symbol)) needImportsOf(*user);
      for (const auto &[caller, entry] : user->summary->entries)
        if (entry.callees.contains(symbol)) needCallersOf(caller, entry.name);
    }
  }

  void indexSummaries() {
    definers.clear();
    for (const Unit *unit : needed) {
      if (!unit->summary) continue;
      for (const auto &[symbol, entry] : unit->summary->entries) definers[symbol].push_back(unit);
    }
  }

  /// A tree may hold several programs that have a symbol in common. Its user means the nearest definition.
  bool isMeant(const Unit &definer, const std::string &symbol, const Unit &user) {
    const auto nearness = [&](const Unit *unit) { return sharedFolders(unit->request.file, user.request.file); };
    return std::ranges::none_of(definers[symbol],
                                [&](const Unit *other) { return nearness(other) > nearness(&definer); });
  }

  /// The units whose summaries have a say in the calls of the symbol.
  std::vector<Unit *> callersOf(const Unit &unit, const std::string &symbol, const std::string &name) {
    std::vector<Unit *> callers = unitsOf(names.usersOf(name));
    std::erase_if(callers, [&](const Unit *user) {
      return !user->summary || user->summary->entries.contains(symbol) || user->request.file == unit.request.file ||
             !isMeant(unit, symbol, *user);
    });
    return callers;
  }

  OtherFiles othersOf(const Unit &unit, const std::function<bool(const FileSummary::Entry &)> &matters) {
    OtherFiles others;
    for (const auto &[symbol, entry] : unit.summary->entries) {
      if (!matters(entry)) continue;
      std::vector<std::string> calls;
      for (const Unit *caller : callersOf(unit, symbol, entry.name)) {
        const FileSummary &summary = *caller->summary;
        if (summary.optIns.contains(symbol)) others.optIns.insert(symbol);
        if (!summary.isComplete && names[caller->request.file].ownForeign.contains(entry.name))
          addOnce(calls, frontend::kFreeCall);
        if (const auto own = summary.calls.find(symbol); own != summary.calls.end())
          for (const std::string &call : own->second)
            addOnce(calls, calls.size() < kMaxCalls ? call : frontend::kLostCall);
      }
      if (!calls.empty()) others.calls[symbol] = std::move(calls);
    }
    for (const auto &[symbol, name] : unit.summary->imports) {
      std::set<std::string> values;
      for (const Unit *definer : definers[symbol]) {
        const auto value = definer->summary->values.find(symbol);
        if (isMeant(*definer, symbol, unit))
          values.insert(value != definer->summary->values.end() ? value->second : "");
      }
      if (values.size() == 1 && !values.begin()->empty()) others.values[symbol] = *values.begin();
    }
    return others;
  }

  /// A function that has several definitions, equally near, stays undefined.
  std::vector<ParseRequest> deviceFilesOf(const ParseRequest &file) {
    std::vector<const Unit *> reached{find(file)};
    std::vector<ParseRequest> files;
    for (size_t next = 0; next < reached.size(); ++next) {
      for (const std::string &symbol : reached[next]->summary->deviceImports) {
        std::vector<const Unit *> meant = definers[symbol];
        std::erase_if(meant, [&](const Unit *definer) { return !isMeant(*definer, symbol, *reached[next]); });
        if (meant.size() != 1 || std::ranges::count(reached, meant.front()) != 0) continue;
        const ParseRequest &other = reached.emplace_back(meant.front())->request;
        files.push_back({.file = other.file,
                         .options = other.options,
                         .toolkit = other.toolkit,
                         .target = file.target,
                         .architecture = file.architecture});
      }
    }
    return files;
  }

  bool leadsToWanted(const FileSummary::Entry &entry) const {
    return std::ranges::any_of(entry.callees, [&](const std::string &callee) { return wanted.contains(callee); });
  }

  /// What the unit's summary should be made with. Nothing if that makes no difference to the kernels being checked.
  std::optional<OtherFiles> givenFor(const Unit &unit) {
    OtherFiles others;
    if (unit.summary) {
      others = othersOf(unit, [&](const FileSummary::Entry &entry) { return leadsToWanted(entry); });
      const auto isWanted = [&](const auto &calls) { return wanted.contains(calls.first); };
      if (others.calls.empty() && std::ranges::none_of(unit.summary->calls, isWanted)) return std::nullopt;
      if (unit.summaryCount >= kMaxSummaries)
        for (const auto &[symbol, entry] : unit.summary->entries) others.calls[symbol] = {frontend::kLostCall};
    }
    others.wantsSummary = true;
    others.foreignNames = names[unit.request.file].foreign;
    others.offeredNames = names[unit.request.file].offered;
    return others;
  }

  std::vector<Unit *> nextUnits() {
    std::vector<Unit *> fresh, stale;
    for (Unit *unit : needed) {
      std::optional<OtherFiles> given = givenFor(*unit);
      if (unit->summary && (!given || toText(*given) == unit->given || unit->summaryCount > kMaxSummaries)) continue;
      unit->request.otherFiles = std::make_shared<OtherFiles>(std::move(*given));
      (unit->summary ? stale : fresh).push_back(unit);
    }
    if (!fresh.empty()) return fresh;
    std::set<std::string> unsettled;
    for (const Unit *unit : stale)
      for (const auto &[symbol, entry] : unit->summary->entries)
        unsettled.insert(entry.callees.begin(), entry.callees.end());
    std::vector<Unit *> ready;
    std::ranges::copy_if(stale, std::back_inserter(ready), [&](const Unit *unit) {
      return std::ranges::none_of(unit->request.otherFiles->calls,
                                  [&](const auto &calls) { return unsettled.contains(calls.first); });
    });
    return ready.empty() ? stale : ready;
  }

  /// False if there was nothing to do. A file that fails has an empty summary; its own check says why.
  bool summarize(const std::vector<Unit *> &batch) {
    const auto work = [&](size_t index, const SendLine &send) {
      alarm(options.timeoutSeconds);
      const CachedResult cached(batch[index]->request, {.usesCache = options.usesCache});
      if (const std::optional<std::string> known = cached.load()) return send(*known);
      const frontend::TranslationUnit parsed = frontend::parse(batch[index]->request);
      cached.store(parsed.inputs, parsed.libraryFolders, parsed.summary);
      send(parsed.summary);
    };
    const std::vector<WorkerResult> results = runWorkers(batch.size(), options.jobs, work);
    for (size_t index = 0; index < batch.size(); ++index) {
      Unit &unit = *batch[index];
      unit.summary =
          results[index].lines.empty() ? FileSummary() : frontend::summaryFromText(results[index].lines.front());
      unit.given = toText(*unit.request.otherFiles);
      ++unit.summaryCount;
    }
    return !batch.empty();
  }

  NameIndex names;
  const LintOptions &options;
  std::multimap<Path, Unit> units;
  /// The units whose summaries are called for so far, and the symbols whose callers are.
  std::set<Unit *> needed;
  std::set<std::string> wanted;
  /// Those whose imports have been called for.
  std::set<const Unit *> importers;
  std::map<std::string, std::vector<const Unit *>> definers;
};

} // namespace

std::vector<ParseRequest> link(std::span<const ParseRequest> files, const LintOptions &options) {
  std::vector<ParseRequest> linked(files.begin(), files.end()), sources;
  std::ranges::copy_if(files, std::back_inserter(sources), isCudaSource);
  std::ranges::copy_if(options.neighbours, std::back_inserter(sources), isCudaSource);
  std::ranges::stable_sort(sources, {}, &ParseRequest::file);
  if (sources.empty() || sources.front().file == sources.back().file) return linked;

  Linker linker(sources, options);
  std::map<std::string, std::vector<ParseRequest *>> byTarget;
  for (ParseRequest &file : linked)
    if (linker.needsOthers(file)) byTarget[file.target].push_back(&file);
  for (const auto &[target, group] : byTarget) linker.link(group);
  return linked;
}

} // namespace tilecheck::analysis
