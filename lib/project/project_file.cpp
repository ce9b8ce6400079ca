#include "tilecheck/project/project_file.h"

#include "tilecheck/core/arch.h"
#include "tilecheck/core/error.h"
#include "tilecheck/core/values.h"
#include "tilecheck/rules/rules.h"
#include "tilecheck/toolchain/globs.h"

#include <fmt/ranges.h>
#include <toml++/toml.h>

#include <algorithm>
#include <functional>
#include <numeric>
#include <utility>

namespace tilecheck::project {
namespace {

constexpr int64_t kVersion = 1;

size_t editDistance(std::string_view from, std::string_view to) {
  std::vector<size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    size_t diagonal = row[0]++;
    for (size_t at = 1; at <= to.size(); ++at)
      diagonal =
          std::exchange(row[at], std::min({row[at] + 1, row[at - 1] + 1, diagonal + size_t(letter != to[at - 1])}));
  }
  return row.back();
}

std::string adviceOn(std::string_view word, const std::vector<std::string_view> &known) {
  const std::string_view nearest =
      std::ranges::min(known, {}, [&](std::string_view one) { return editDistance(word, one); });
  if (2 * editDistance(word, nearest) <= std::max(word.size(), nearest.size()))
    return fmt::format("did you mean '{}'?", nearest);
  return fmt::format("the keys here are {}", fmt::join(known, ", "));
}

/// A value of the file, which knows its key for messages.
struct Entry {
  std::string key;
  const toml::node &node;

  [[noreturn]] void fail(std::string_view expected) const { throw Error("'{}' takes {}", key, expected); }

  std::string text() const {
    if (!node.is_string()) fail("a string");
    return node.as_string()->get();
  }

  /// A number or a list of numbers as it would be typed on the command line.
  std::string typed() const {
    if (node.is_integer()) return std::to_string(node.as_integer()->get());
    if (node.is_floating_point()) return fmt::to_string(node.as_floating_point()->get());
    if (node.is_boolean()) return fmt::to_string(node.as_boolean()->get());
    if (!node.is_array()) return text();
    std::vector<std::string> parts;
    for (const toml::node &part : *node.as_array()) parts.push_back(Entry{key, part}.typed());
    return fmt::to_string(fmt::join(parts, ","));
  }

  bool flag() const {
    if (!node.is_boolean()) fail("true or false");
    return node.as_boolean()->get();
  }

  std::vector<std::string> texts() const {
    const toml::array *list = node.as_array();
    if (list == nullptr || !std::all_of(list->begin(), list->end(), std::mem_fn(&toml::node::is_string)))
      fail("a list of strings");
    std::vector<std::string> all;
    for (const toml::node &item : *list) all.push_back(item.as_string()->get());
    return all;
  }

  const toml::table &table() const {
    if (!node.is_table()) fail("a table");
    return *node.as_table();
  }

  std::vector<Entry> tables() const {
    if (!node.is_array_of_tables()) fail(fmt::format("tables, each headed [[{}]]", key));
    std::vector<Entry> all;
    for (const toml::node &item : *node.as_array()) all.push_back({key, item});
    return all;
  }
};

class Reader {
public:
  /// Of the entry that is being read.
  unsigned line = 0;

  ProjectFile read(const toml::table &top, const Path &file) {
    project.root = file.parent_path();
    origin = file.filename();
    // First, as a later version may have keys that this one lacks.
    if (const toml::node *version = top.get("version"); version != nullptr && version->value<int64_t>() != kVersion) {
      line = version->source().begin.line;
      throw Error("this tilecheck reads version {} of the project file", kVersion);
    }
    readKeys(top,
             {
                 {"version", [](const Entry &) {}},
                 {"arch", [&](const Entry &entry) { findArch(project.arch = entry.typed()); }},
                 {"build", [&](const Entry &entry) { project.build = project.root / entry.text(); }},
                 {"baseline", [&](const Entry &entry) { project.baseline = project.root / entry.text(); }},
                 {"flags", [&](const Entry &entry) { project.flags = entry.texts(); }},
                 {"exclude", [&](const Entry &entry) { project.excludes = entry.texts(); }},
                 {"fail-on", [&](const Entry &entry) { project.failOn = parseSeverity(entry.text(), "'fail-on'"); }},
                 {"require-proof", [&](const Entry &entry) { project.requiresProof = entry.flag(); }},
                 {"rules", [&](const Entry &entry) { readRules(entry.table()); }},
                 {"launch",
                  [&](const Entry &entry) {
                    for (const Entry &one : entry.tables()) readLaunch(one.table());
                  }},
                 {"budget",
                  [&](const Entry &entry) {
                    for (const Entry &one : entry.tables()) readBudget(one.table());
                  }},
             });
    return std::move(project);
  }

private:
  using Keys = std::map<std::string_view, std::function<void(const Entry &)>>;

  void readKeys(const toml::table &table, const Keys &keys) {
    for (const auto &[key, node] : table) {
      line = key.source().begin.line;
      if (const auto known = keys.find(key.str()); known != keys.end()) {
        known->second({std::string(key.str()), node});
        continue;
      }
      std::vector<std::string_view> names;
      for (const auto &[name, handler] : keys) names.push_back(name);
      throw Error("unknown key '{}'; {}", key.str(), adviceOn(key.str(), names));
    }
    line = table.source().begin.line;
  }

  void readRules(const toml::table &table) {
    Keys keys;
    for (const auto list : {allRules(), comparisonRules()})
      for (const Rule *rule : list)
        keys[rule->id] = [this, rule](const Entry &entry) {
          const std::string level = entry.text();
          project.severities[rule] =
              level == "off" ? std::nullopt : std::optional(parseSeverity(level, "a rule that is not \"off\""));
        };
    readKeys(table, keys);
  }

  void readLaunch(const toml::table &table) {
    GivenLaunch launch{.origin = origin};
    LaunchOverrides &values = launch.values;
    const auto readArguments = [&](const Entry &entry) {
      for (const auto &[name, node] : entry.table())
        values.arguments.emplace_back(name.str(), Entry{std::string(name.str()), node}.typed());
    };
    readKeys(table,
             {
                 {"kernel", [&](const Entry &entry) { launch.kernel = entry.text(); }},
                 {"grid", [&](const Entry &entry) { values.grid = parseExtent(entry.typed(), "'grid'"); }},
                 {"block", [&](const Entry &entry) { values.block = parseExtent(entry.typed(), "'block'"); }},
                 {"shared", [&](const Entry &entry) { values.dynamicBytes = parseBytes(entry.typed(), "'shared'"); }},
                 {"args", readArguments},
             });
    if (launch.kernel.empty()) throw Error("a [[launch]] needs its 'kernel'");
    project.launches.push_back(std::move(launch));
  }

  void readBudget(const toml::table &table) {
    BankBudget budget;
    readKeys(table,
             {
                 {"kernel", [&](const Entry &entry) { budget.kernel = entry.text(); }},
                 {"degree", [&](const Entry &entry) { budget.degree = parseNumber(entry.typed(), "'degree'", 1); }},
                 {"ratio", [&](const Entry &entry) { budget.ratio = parseRatio(entry.typed(), "'ratio'"); }},
             });
    if (!budget.degree && !budget.ratio) throw Error("a [[budget]] needs a 'degree' or a 'ratio'");
    project.budgets.push_back(std::move(budget));
  }

  ProjectFile project;
  std::string origin;
};

} // namespace

bool ProjectFile::isExcluded(const Path &file) const {
  if (excludes.empty() || file.empty()) return false;
  const Path inside = weakly_canonical(absolute(file)).lexically_relative(weakly_canonical(root));
  return std::ranges::any_of(excludes, [&](std::string pattern) {
    if (pattern.ends_with('/')) pattern.pop_back();
    // As in .gitignore: a bare name counts in any folder, and a folder stands for all that it holds.
    const Path anchored = pattern.find('/') == std::string::npos ? "**" / Path(pattern) : Path(pattern).relative_path();
    return toolchain::matchesGlob(anchored.lexically_normal() / "**", inside);
  });
}

ProjectFile readProjectFile(const Path &file) {
  const std::string text = toolchain::readFile(file);
  Reader reader;
  try {
    return reader.read(toml::parse(text), absolute(file).lexically_normal());
  } catch (const toml::parse_error &failure) {
    throw Error("{}:{}: {}", file.string(), failure.source().begin.line, failure.description());
  } catch (const Error &failure) {
    throw Error("{}:{}: {}", file.string(), reader.line, failure.what());
  }
}

ProjectFile findProjectFile(const Path &start) {
  for (Path folder = absolute(start).lexically_normal();; folder = folder.parent_path()) {
    if (std::error_code absent; exists(folder / kProjectFileName, absent))
      return readProjectFile(folder / kProjectFileName);
    if (!folder.has_relative_path()) return {};
  }
}

} // namespace tilecheck::project
