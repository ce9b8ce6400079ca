#pragma once

#include "task.h"

namespace tilecheck::analysis::prover {

/// The launches of a site that one proof is to cover.
struct BlockQuestion {
  /// Constants, or some of the site's own extents.
  frontend::SymbolicDim3 block;
  /// What holds of the site's block.
  Term holds;
  /// Where it is set, the dynamic bytes of the launch.
  Term bytes;
  /// It may add to the task's conditions and excuses.
  bool infers = false;
};

BlockQuestion questionFor(const frontend::LaunchSite &site, Dim3 block, bool infers);

struct BlockAnswer {
  /// Without the conditions that are the task's.
  Proof proof;
  /// Where the launch does not say how many bytes it gives.
  DynamicNeed need;
};

BlockAnswer proveForBlock(Task &task, const BlockQuestion &question);

} // namespace tilecheck::analysis::prover
