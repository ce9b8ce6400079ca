#include "layout_conditions.h"

#include <fmt/format.h>

namespace tilecheck::analysis::prover {

std::optional<Condition> layoutConditionOf(const KernelForm &form, size_t array) {
  uint32_t needed = 1;
  for (const Instruction &access : form.instructions)
    if (access.alignment != 1 && (form[access.operands[0]].arrays >> array & 1) != 0)
      needed = std::max(needed, access.alignment);
  if (needed <= alignmentOf(form, array)) return std::nullopt;
  return Condition{Condition::Kind::Layout,
                   fmt::format("the compiler aligns '{0}' to {1} bytes, which __align__({1}) would ensure",
                               form.arrays[array].name, needed)};
}

} // namespace tilecheck::analysis::prover
