#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

/// What the host code of one file tells that of another. Functions and variables go by their mangled names, and calls
/// and values are texts that only the evaluator reads.
namespace tilecheck::frontend {

using CallsBySymbol = std::map<std::string, std::vector<std::string>>;

/// These stand for a call of which nothing is known, and for one whose arguments a user chooses, as from Python.
inline constexpr const char *kLostCall = "lost", *kFreeCall = "free";

struct FileSummary {
  /// A function or a kernel that the file defines and others can name.
  struct Entry {
    std::string name;
    /// Whether it is or leads to a kernel that the file defines.
    bool launches = false;
    /// The other files' functions and kernels that it leads to.
    std::set<std::string> callees;
  };

  std::map<std::string, Entry> entries;
  /// Its calls and launches of what other files define.
  CallsBySymbol calls;
  /// Its integer constants, and its functions that only compute an integer.
  std::map<std::string, std::string> values;
  /// Those of other files that it uses, and their device functions, with their plain names.
  std::map<std::string, std::string> imports;
  /// The imports that device code calls.
  std::set<std::string> deviceImports;
  /// The other files' kernels whose limit of shared memory it may raise.
  std::set<std::string> optIns;
  /// False if the file has errors, so that calls may be missing.
  bool isComplete = false;
  /// Whether it would differ for another GPU.
  bool usesTarget = false;
};

/// What the other files know about one file's functions, kernels and imports.
struct OtherFiles {
  CallsBySymbol calls;
  std::map<std::string, std::string> values;
  std::set<std::string> optIns;

  /// The parse is to give TranslationUnit::summary and nothing else.
  bool wantsSummary = false;
  /// For that: the plain names that only other files may define, and those of the file's own that others declare.
  std::set<std::string> foreignNames, offeredNames;
};

/// Each text is one line.
std::string toText(const FileSummary &summary);
std::string toText(const OtherFiles &others);
FileSummary summaryFromText(const std::string &text);

} // namespace tilecheck::frontend
