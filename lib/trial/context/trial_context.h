#pragma once

#include "call_chains.h"
#include "trial_fault.h"
#include "view_table.h"

namespace tilecheck::analysis {

inline std::string_view verbOf(exec::AccessKind kind) {
  return kind == exec::AccessKind::Write ? "writes" : kind == exec::AccessKind::Atomic ? "updates" : "reads";
}

/// One block of one trial, and the words for what happens in it.
struct TrialContext {
  const frontend::MarkedKernel &marked;
  const exec::Kernel &kernel;
  const ChainReader &chains;
  const Trial &trial;
  ViewTable views;
  Dim3 blockIndex{0, 0, 0};

  /// An index into MarkedKernel::chains; nothing for an op that stands for no source.
  std::optional<uint32_t> chainIndexOf(uint32_t op) const;
  std::span<const Place> chainOf(uint32_t op) const;
  const Place &placeOf(uint32_t op) const { return chains.userPlace(chainOf(op)); }

  /// "thread 5" or "thread (5,2)".
  std::string describeThread(uint32_t thread) const;
  /// The same, with " of block 2" unless that is the first.
  std::string describeThreadOfBlock(uint32_t thread) const;
  std::string describeElement(const ThreadAccess &access) const {
    return views.describeElement(access.view, access.offset);
  }
  /// The name of the view that the access goes through, or else of the array that it reaches.
  std::string nameOf(const ThreadAccess &access) const;
  /// Without quotes, and empty for no view.
  std::string plainNameOf(ViewId view) const { return view == kNoView ? "" : views.source(view).name; }
  Access sideOf(const ThreadAccess &access, std::string_view verb) const;

  /// An error at the place of `access`, with its frames and witness.
  TrialFault faultAt(const Rule &rule, const ThreadAccess &access, const ThreadAccess &other,
                     std::string message) const;
};

} // namespace tilecheck::analysis
