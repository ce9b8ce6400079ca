#pragma once

#include "tilecheck/core/given_launch.h"
#include "tilecheck/frontend/launch_site.h"
#include "tilecheck/symbolic/inspect.h"

#include <algorithm>
#include <set>

namespace tilecheck::analysis {

/// What the device code says about the launches that suit it.
struct KernelTraits {
  /// As in the source, for findings.
  std::string name;
  uint64_t staticSharedBytes = 0;
  /// From __launch_bounds__.
  std::optional<uint32_t> maxThreads;
  /// The extents of each static shared array, the outermost first.
  std::vector<std::vector<uint64_t>> tileShapes;
  bool usesDynamicShared = false;
  /// Whether it reads the x, y and z of threadIdx, and of blockIdx.
  std::array<bool, 3> readsThreadIndex{true, false, false}, readsBlockIndex{true, false, false};
  /// The names of the arguments that no branch and no shared address depends on.
  std::set<std::string> idleArguments;
};

/// The value of one ArgumentField in a trial.
struct TrialArgument {
  std::string name;
  frontend::ArgumentField::Kind kind = frontend::ArgumentField::Kind::Integer;
  uint32_t parameter = 0, offset = 0, bytes = 0;
  /// For a pointer, 0 if it is null and else 1: the trial supplies the memory.
  uint64_t bits = 0;
  /// The program may never pass this value, so a fault that depends on it is no error.
  bool isMadeUp = false;
  /// Every launch from the site passes it.
  bool isConstant = false;
  /// As in ArgumentField. The size has no value unless it follows from the launch's own.
  uint32_t buffer = 0;
  int64_t bufferOffset = 0;
  std::optional<uint64_t> bufferBytes;
  bool areBufferBytesMadeUp = false;
};

/// One concrete launch to try. Its block may be over the limits, so that other faults are still found.
struct TrialLaunch {
  LaunchShape shape;
  /// As TrialArgument::isMadeUp, for the parts of the shape.
  bool isGridMadeUp = false, isBlockMadeUp = false, isClusterMadeUp = false, areDynamicBytesMadeUp = false;
  std::vector<TrialArgument> arguments;
  /// The ranks of the blocks to run, ascending: the first, the last, and a few between.
  std::vector<uint64_t> blocks;
  /// Some conditions of the launch were too hard to meet, so the program may never make it.
  bool isUnsure = false;
  /// The values chosen for the host's symbols, as "n = 100, rows = 3"; empty if there was nothing to choose.
  std::string choices;
  symbolic::Assignment values;

  bool hasMadeUpSizes() const {
    return std::ranges::any_of(arguments, [](const TrialArgument &argument) {
      return argument.isMadeUp && argument.kind == frontend::ArgumentField::Kind::Integer;
    });
  }
};

/// What the host code says of the symbols that whoever runs or calls it chooses.
struct Inputs {
  /// Those that nothing lost constrains.
  symbolic::TermSet free;
  /// Those of them that the host keeps small, and of these the ones that it keeps from being negative.
  symbolic::TermSet bounded, boundedBelow;
};

struct TrialPlan {
  /// Empty only if the launch cannot happen, or `problem` says why none was found.
  std::vector<TrialLaunch> trials;
  std::string problem;
  /// The problem is that the solver gave up.
  bool isUndecided = false;
  /// Those of the site's that the trials meet. A proof that rests on these alone covers every launch.
  std::vector<symbolic::Term> conditions;
  /// What the search took, in the solver's units.
  uint64_t effort = 0;
  /// The site's launch-limit finding, complete with kernel and places.
  std::vector<Finding> findings;
  /// What keeping the limits takes, where the host computes the launch in a way that was not followed.
  std::vector<std::string> assumptions;
  Inputs inputs;
};

/// The site with the user's values in place of the host's. Throws Error for a value that does not suit its field.
frontend::LaunchSite applyOverrides(frontend::LaunchSite site, const LaunchOverrides &overrides);

/// A site that covers this one and all that differ from it only in values that are not constant.
frontend::LaunchSite generalize(frontend::LaunchSite site);

/// A truth value that holds of every launch from the site that the GPU accepts.
symbolic::Term isLegalLaunch(const frontend::LaunchSite &site, const KernelTraits &kernel, const Arch &arch);

/// Chooses a few launches that meet the site's conditions and keep the relations between its values, and checks the
/// site against the limits. The result is the same on every call. Thread-safe.
TrialPlan planTrials(const frontend::LaunchSite &site, const KernelTraits &kernel, const Arch &arch);

} // namespace tilecheck::analysis
