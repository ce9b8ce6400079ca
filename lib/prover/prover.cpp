#include "block_family.h"
#include "cases.h"
#include "layout_conditions.h"
#include "value_model.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

namespace tilecheck::analysis {

using namespace symbolic;
using namespace prover;

namespace {

/// No one question may take more of a site's budget.
constexpr uint64_t kQuestionsPerBudget = 4;

} // namespace

void Proof::include(const Proof &part) {
  std::erase_if(provedRules, [&](const Rule *rule) { return std::ranges::count(part.provedRules, rule) == 0; });
  for (const Condition &condition : part.conditions)
    if (std::ranges::count(conditions, condition.text, &Condition::text) == 0) conditions.push_back(condition);
  reasons.insert(reasons.end(), part.reasons.begin(), part.reasons.end());
  counterexamples.insert(counterexamples.end(), part.counterexamples.begin(), part.counterexamples.end());
  usesPreconditions |= part.usesPreconditions;
}

std::vector<const Rule *> provableRules() {
  return {&rules::ViewOverlap,      &rules::MissingBarrier,   &rules::OutOfTile,
          &rules::MisalignedAccess, &rules::DivergentBarrier, &rules::AsyncHazard};
}

Prover::Prover(const frontend::MarkedKernel &kernel, const KernelTraits &traits, const Arch &arch,
               std::function<std::string(uint32_t)> describeLine)
    : form(std::make_unique<KernelForm>(translate(kernel))),
      traits(traits),
      arch(arch),
      describeLine(std::move(describeLine)) {}

Prover::~Prover() = default;

std::vector<Term> Prover::preconditionsOf(const frontend::LaunchSite &site) const {
  std::vector<Term> preconditions;
  if (std::ranges::count(form->instructions, Opcode::Assume, &Instruction::opcode) == 0) return preconditions;
  Solver unused(0, 0);
  ProofContext proofContext(site, {}, unused);
  ValueModel values(*form, proofContext);
  const std::vector<Term> ofLaunch = symbolsOf(site.values());
  const auto isOfLaunch = [&](const Term &symbol) { return std::ranges::count(ofLaunch, symbol) != 0; };
  for (const ValueId value : form->prologue) values.compute(value);
  for (const Block *block = form->blocks.data(); block->phis.empty() && block->loop == kNone;
       block = &form->blocks[block->edges.front().target]) {
    for (const ValueId value : block->body) {
      const Instruction &instruction = (*form)[value];
      if (instruction.opcode < Opcode::Access || instruction.opcode == Opcode::Unmodelled) values.compute(value);
      if (instruction.opcode != Opcode::Assume) continue;
      const Term &condition = values[instruction.operands[0]];
      if (condition.value() || !std::ranges::all_of(symbolsOf(condition), isOfLaunch)) continue;
      preconditions.push_back(condition);
    }
    if (block->edges.size() != 1) break;
  }
  return preconditions;
}

std::set<std::string> Prover::idleArgumentsOf(const frontend::LaunchSite &site) const {
  std::set<uint32_t> followed;
  std::set<std::pair<uint32_t, uint64_t>> relevant;
  for (const Instruction &instruction : form->instructions) {
    // The effects of what is not modelled may depend on anything.
    if (instruction.opcode == Opcode::Unmodelled) return {};
    if (instruction.opcode == Opcode::Argument) followed.insert(instruction.index);
    for (uint32_t byte = 0;
         instruction.opcode == Opcode::Argument && instruction.isRelevant && byte < instruction.bytes; ++byte)
      relevant.emplace(instruction.index, instruction.number + byte);
  }
  std::set<std::string> idle;
  for (const frontend::ArgumentField &field : site.arguments) {
    const bool isWhole = std::ranges::count(site.arguments, field.parameter, &frontend::ArgumentField::parameter) == 1;
    if ((isWhole || followed.contains(field.parameter)) && !relevant.contains({field.parameter, field.offset}))
      idle.insert(field.name);
  }
  return idle;
}

bool Prover::isCoveredBy(const frontend::LaunchSite &site, const TrialLaunch &trial, uint64_t blocks) const {
  if (!symbolsOf(site.block).empty() || (traits.usesDynamicShared && !site.dynamicBytes.value()) ||
      !symbolsOf(site.cluster).empty())
    return false;
  const bool isWholeGrid = symbolsOf(site.grid).empty() && blocks == trial.shape.grid.volume();
  return behavesAlike(*form, [&](const Instruction &instruction) {
    // A shuffle from a lane that takes no part gives anything.
    if (instruction.opcode == Opcode::Exchange) {
      const Instruction &mask = (*form)[instruction.operands[0]];
      return Exchange(instruction.index) == Exchange::SameForAll ||
             (mask.opcode == Opcode::Constant && mask.number == kAllLanes &&
              trial.shape.block.volume() % kWarpSize == 0);
    }
    if (instruction.opcode == Opcode::Register) {
      const Term &extent = site.grid[instruction.number];
      if (Register(instruction.index) == Register::BlockIndex) return isWholeGrid || extent.is(1);
      if (Register(instruction.index) == Register::DynamicBytes) return site.dynamicBytes.value().has_value();
      return Register(instruction.index) != Register::GridSize || extent.value().has_value();
    }
    return std::ranges::any_of(site.arguments, [&](const frontend::ArgumentField &field) {
      const bool isSame = field.parameter == instruction.index && field.offset == instruction.number &&
                          field.bytes == instruction.bytes;
      // A trial's buffers are not where the program's are.
      return isSame && (field.kind == frontend::ArgumentField::Kind::Pointer ? field.value.is(0)
                                                                             : field.value.value().has_value());
    });
  });
}

std::vector<Condition> Prover::layoutConditions() const {
  std::vector<Condition> conditions;
  for (size_t array = 0; array < std::min<size_t>(form->arrays.size(), 64); ++array)
    if (std::optional<Condition> condition = layoutConditionOf(*form, array))
      conditions.push_back(std::move(*condition));
  return conditions;
}

template <class Search>
auto Prover::solveTask(const frontend::LaunchSite &site, const TrialHints &hints, uint64_t budget, Search search) {
  Solver solver(std::min<uint64_t>(budget / kQuestionsPerBudget, UINT32_MAX), budget);
  Task task{*form, site, hints, traits, arch, describeLine, &solver, site.conditions};
  task.premises.push_back(isLegalLaunch(site, traits, arch));
  task.premises = relatedTo(site.values(), conjunctsOf(task.premises));
  auto result = search(task);
  effort += solver.spentEffort();
  return result;
}

Proof Prover::prove(const frontend::LaunchSite &site, const TrialHints &hints, uint64_t budget) {
  return solveTask(site, hints, budget, proveForBlocks);
}

std::optional<Cases> Prover::casesOf(const frontend::LaunchSite &site, const TrialHints &hints, uint64_t budget) {
  return solveTask(site, hints, budget, findCases);
}

} // namespace tilecheck::analysis
