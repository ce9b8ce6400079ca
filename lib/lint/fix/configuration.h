#pragma once

#include "edits.h"
#include "tilecheck/lint/lint.h"

namespace tilecheck::analysis {

/// What the fixer needs of the pipeline. Both throw Error.
struct Analyzer {
  struct Result {
    Report report;
    std::vector<std::pair<Finding, Repair>> repairs;
  };

  /// With every kernel, whichever the user has selected.
  std::function<frontend::TranslationUnit(const frontend::ParseRequest &)> parse;
  std::function<Result(const frontend::TranslationUnit &, const frontend::ParseRequest &)> check;
};

using KernelNames = std::set<std::string>;

/// A check of some kernels in a draft. Its places are those of the originals.
struct Outcome {
  struct Kernel {
    Verdict verdict = Verdict::Proved;
    std::vector<Finding> findings;
    std::vector<std::pair<Finding, Repair>> repairs;
    /// By each place on the way to a barrier: whether it is uniform in every instantiation.
    std::map<Place, bool> barriers;
  };

  /// Overloads and instantiations count as one.
  std::map<std::string, Kernel> kernels;
  /// The draft compiles as well as the original.
  bool compiles = true;
};

/// One file under one set of flags.
class Configuration {
public:
  /// Throws Error, as do the methods.
  Configuration(frontend::ParseRequest request, const Analyzer &analyzer, Originals &originals);

  /// Null unless the request asks for them.
  const frontend::EditPoints *editPoints() const { return unit.editPoints.get(); }
  /// The kernels whose behaviour an edit may change.
  KernelNames usersOf(const Edit &edit);
  Outcome check(const std::set<frontend::Rewrite> &rewrites, const KernelNames &kernels);

private:
  frontend::ParseRequest withTexts(const std::map<std::string, std::string> &edited) const;
  void findReach();

  frontend::ParseRequest request;
  const Analyzer &analyzer;
  Originals &originals;
  frontend::TranslationUnit unit;
  /// Each kernel by its own place, and by those of all the code and arrays that it uses.
  std::set<std::pair<Place, std::string>> definitions, reach;
  /// They have no code to tell that from.
  std::optional<KernelNames> opaque;
};

} // namespace tilecheck::analysis
