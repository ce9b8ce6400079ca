#pragma once

#include "known_values.h"
#include "register_flow.h"
#include "repeat/displacements.h"

#include <map>

namespace tilecheck::exec {

/// Finds the registers that are displaced, as repeat/displacements.h explains, and plans what a script needs of them.
class DisplacementPlanner {
public:
  /// The arguments must outlive it.
  DisplacementPlanner(DraftFunction &function, const RegisterFlow &flow, const Kernel &kernel);

  /// If the op's global address is displaced, puts it on the tape.
  void tape(DraftOp &access);
  /// True if limits can keep a guard as it was recorded. Then they do.
  bool limit(const Operand &guard);
  /// After those two.
  std::shared_ptr<DisplacementPlan> finish();

private:
  static constexpr uint32_t kUnset = UINT32_MAX, kUnknown = kUnset - 1;

  uint32_t numberOf(const Displacement &displacement);
  uint32_t combine(Displacement::Kind kind, bool isWide, uint32_t left, uint32_t right);
  uint32_t ofOperand(const Operand &operand);
  uint32_t ofProduct(const DraftOp &draft, bool isSigned);
  uint32_t ofDisjunction(const DraftOp &draft);
  uint32_t ofResult(const DraftOp &draft);
  std::optional<Limit> limitOfComparison(const DraftOp &draft);
  void setLimit(DraftOp &draft, const Limit &limit);
  void limitExtensions(const Operand &value);
  void dropUnused();
  void writePrologue();

  DraftFunction &function;
  const RegisterFlow &flow;
  const KnownValues known;
  std::shared_ptr<DisplacementPlan> plan = std::make_shared<DisplacementPlan>();
  std::map<std::tuple<Displacement::Kind, bool, bool, uint32_t, uint32_t, Operand::File, uint32_t>, uint32_t> numbers;
  /// For each displacement, how many of its low bits are always zero.
  std::vector<int> zeros;
  /// For each register: its displacement, and whether the extensions that lead to it have their limits.
  std::vector<uint32_t> displacements;
  std::vector<bool> isLimited;
  /// For each guard that was asked about.
  std::map<uint32_t, bool> guards;
};

} // namespace tilecheck::exec
