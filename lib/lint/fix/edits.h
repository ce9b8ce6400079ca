#pragma once

#include "repair.h"
#include "tilecheck/frontend/translation_unit.h"

namespace tilecheck::analysis {

struct Edit {
  /// The whole file after the edit.
  std::string text;
  /// "insert __syncthreads() as line 12".
  std::string description;
};

/// The ways to make a repair in `text`, the content of its place's file, the best first. None has been checked.
std::vector<Edit> editsFor(const Repair &repair, const std::string &text, const frontend::EditPoints &points);

} // namespace tilecheck::analysis
