#pragma once

#include "tilecheck/core/geometry.h"
#include "tilecheck/core/rules.h"

#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace tilecheck {

enum class Severity { Note, Warning, Error };

/// Lines and columns count from 1; 0 means not known.
struct Place {
  std::string file;
  unsigned line = 0, column = 0;

  auto operator<=>(const Place &) const = default;
};

/// Another place that takes part in a finding: the other access, a library frame, the launch.
struct Related {
  Place place;
  std::string message;

  bool operator==(const Related &) const = default;
};

/// A concrete execution that shows a finding.
struct Witness {
  Dim3 grid, block;
  Dim3 blockIndex{0, 0, 0};
  std::vector<Dim3> threads;
  /// Counted from the start of the array or buffer that the message names.
  std::optional<int64_t> byte;

  bool operator==(const Witness &) const = default;
};

/// One side of a race or of an overlap.
struct Access {
  Place place;
  /// "thread 5", "writes tile[5]", and the array or view: "tile".
  std::string thread, action, name;

  bool operator==(const Access &) const = default;
};

/// What one warp asks of the banks: each of `lanes` accesses `bytes` bytes at its offset.
struct BankRequest {
  uint32_t degree = 0, bytes = 0;
  /// `crowded` are those that make the degree.
  LaneMask lanes = 0, crowded = 0;
  Lanes<uint32_t> offsets{};

  bool operator==(const BankRequest &) const = default;
};

/// An edit that a second check showed to cure a finding: `text` replaces what lies from `begin` up to `end`.
struct Fix {
  std::string description;
  Place begin, end;
  std::string text;

  bool operator==(const Fix &) const = default;
};

struct Finding {
  const Rule *rule = nullptr;
  Severity severity = Severity::Error;
  /// The name as in the source, without parameters or template arguments.
  std::string kernel;
  std::string message;
  /// In the user's own code.
  Place place;
  std::vector<Related> related;
  /// What to do about it; may be empty.
  std::string help;
  std::optional<Witness> witness;
  /// The two that clash, the earlier first; or none.
  std::vector<Access> accesses;
  /// A bank conflict's worst request, and the same request once `help` has been followed.
  std::optional<BankRequest> conflict, advised;
  std::optional<Fix> fix;
  /// Faults on other lines that seem to have the same cause. They are shown only once this finding is silenced, and
  /// have none of their own.
  std::vector<Finding> folded;

  /// Orders the findings of one rule from mild to grave.
  std::pair<Severity, uint32_t> gravity() const { return {severity, conflict ? conflict->degree : 0}; }
  /// Adds `other`, and what is folded into that, to `folded`. Of those on the same lines, the gravest is kept.
  void fold(Finding other);
};

/// Drops each finding that `isDropped` picks, folded or not. It is asked once about each, and may change it. What was
/// folded into a dropped finding takes its place. Returns how many were dropped that would have been shown.
size_t dropFindings(std::vector<Finding> &findings, const std::function<bool(Finding &)> &isDropped);

/// "line 5", or "line 5 of util.cuh" where the reader is in another file.
std::string describeLine(const Place &place, const Place &reader);

} // namespace tilecheck
