#pragma once

#include "tilecheck/exec/op.h"

namespace tilecheck::exec {

/// The handlers of `ld` and `st`, for up to eight elements of 1, 2, 4 or 8 bytes: one output or input for each.
Handler loadHandler(unsigned elementBytes, bool isSigned);
Handler storeHandler(unsigned elementBytes);

struct AccessHandlers {
  Handler run = nullptr;
  /// As in RepeatPlan and in DraftOp.
  const Handler *movers = nullptr, *tapedMovers = nullptr;
};

/// The same, but quicker for the usual shapes in shared or global memory.
AccessHandlers loadHandlers(unsigned elementBytes, bool isSigned, unsigned count, ptx::Space space);
AccessHandlers storeHandlers(unsigned elementBytes, unsigned count, ptx::Space space);

/// Gives every lane the element at `immediate` in the kernel's arguments.
Handler argumentHandler(unsigned elementBytes, bool isSigned);
/// Gives every lane the BlockRegister that `immediate` names.
Handler blockRegisterHandler();
/// Gives each lane its %tid; `immediate` is 0 for x, 1 for y and 2 for z.
Handler threadIndexHandler();

} // namespace tilecheck::exec
