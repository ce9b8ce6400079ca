#include "block_proof.h"
#include "value_model.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

namespace tilecheck::analysis {

using namespace symbolic;
using namespace prover;

namespace {

constexpr uint64_t kEffortPerQuestion = 2'000'000, kEffortPerSite = 8'000'000;
/// Blocks beyond the first that is assumed are proved only while the site has taken less than this.
constexpr uint64_t kEffortForMoreBlocks = 200'000;
constexpr size_t kMaxListedBlocks = 12;

bool proves(const Proof &proof, const Rule &rule) { return std::ranges::count(proof.provedRules, &rule) != 0; }

/// Every block that the site can launch; nothing if there are many.
std::optional<std::vector<Dim3>> listBlocks(const Task &task) {
  const frontend::SymbolicDim3 &extent = task.site.block;
  std::vector<Dim3> blocks{task.example.shape.block};
  if (symbolsOf(extent).empty()) return blocks;
  std::vector<Term> question = relatedTo(extent, task.premises);
  while (task.site.isVisible && blocks.size() <= kMaxListedBlocks) {
    question.push_back(~hasBlock(task.site, blocks.back()));
    const Solution another = task.solver.solve(question);
    if (!another.exists()) return another.isImpossible() ? std::optional(blocks) : std::nullopt;
    Evaluator valueOf(another.values);
    blocks.push_back({uint32_t(valueOf(extent[0])), uint32_t(valueOf(extent[1])), uint32_t(valueOf(extent[2]))});
  }
  return std::nullopt;
}

/// The common blocks of the example's rank that the site can launch, the largest first.
std::vector<Dim3> commonBlocks(const Task &task) {
  const Dim3 example = task.example.shape.block;
  std::vector<Dim3> blocks;
  if (example.y == 1 && example.z == 1)
    blocks = {{1024}, {512}, {256}, {128}, {64}, {32}};
  else if (example.z == 1)
    blocks = {{32, 32}, {32, 16}, {32, 8}, {16, 16}, {32, 4}, {8, 8}};
  const std::vector<Term> related = relatedTo(task.site.block, task.premises);
  std::erase_if(blocks, [&](Dim3 block) {
    return block == example || !task.solver.solve(related, hasBlock(task.site, block)).exists();
  });
  return blocks;
}

/// Where the block is left open, proves some common ones and names them.
Proof proveForCommonBlocks(const Task &task) {
  std::vector<Dim3> others = commonBlocks(task);
  Dim3 first = task.example.shape.block;
  Proof proof = proveForBlock(task, first);
  // The guess may be too large for the tiles. Any other failure is not to be cured by a smaller block, which would
  // merely hide it.
  for (const Dim3 smaller : std::vector(others)) {
    if (proves(proof, rules::OutOfTile) || proof.provedRules.empty() || !task.example.isBlockMadeUp ||
        task.solver.spentEffort() > kEffortForMoreBlocks)
      break;
    if (smaller.volume() >= first.volume()) continue;
    std::erase(others, smaller);
    if (Proof next = proveForBlock(task, smaller); proves(next, rules::OutOfTile)) {
      proof = std::move(next);
      first = smaller;
    }
  }
  // A kernel that never reads blockDim was written for one block.
  const auto readsBlockSize = [](const Instruction &instruction) {
    return instruction.opcode == Opcode::Register && Register(instruction.index) == Register::BlockSize;
  };
  if (std::ranges::none_of(task.form.instructions, readsBlockSize)) others.clear();
  std::set<Dim3> proved{first};
  for (const Dim3 block : others) {
    if (!proof.reasons.empty() || task.solver.spentEffort() > kEffortForMoreBlocks) break;
    if (const Proof next = proveForBlock(task, block); next.reasons.empty()) {
      proof.include(next);
      proved.insert(block);
    }
  }
  std::vector<std::string> names;
  std::ranges::transform(proved, std::back_inserter(names), describeExtent);
  if (!proof.provedRules.empty())
    proof.assumptions.insert(
        proof.assumptions.begin(),
        fmt::format("the block is {}{}", names.size() > 1 ? "one of " : "", fmt::join(names, ", ")));
  return proof;
}

} // namespace

void Proof::include(const Proof &part) {
  std::erase_if(provedRules, [&](const Rule *rule) { return !proves(part, *rule); });
  for (const std::string &assumption : part.assumptions)
    if (std::ranges::count(assumptions, assumption) == 0) assumptions.push_back(assumption);
  reasons.insert(reasons.end(), part.reasons.begin(), part.reasons.end());
  counterexamples.insert(counterexamples.end(), part.counterexamples.begin(), part.counterexamples.end());
}

std::vector<const Rule *> provableRules() {
  return {&rules::OutOfTile, &rules::MissingBarrier, &rules::DivergentBarrier};
}

Prover::Prover(const frontend::MarkedKernel &kernel, const KernelTraits &traits, const Arch &arch,
               std::function<unsigned(uint32_t)> lineOf, uint64_t &budget)
    : form(std::make_unique<KernelForm>(translate(kernel))),
      traits(traits),
      arch(arch),
      lineOf(std::move(lineOf)),
      budget(budget) {}

Prover::~Prover() = default;

std::vector<std::string> Prover::addPreconditions(frontend::LaunchSite &site) const {
  std::vector<std::string> assumptions;
  if (std::ranges::count(form->instructions, Opcode::Assume, &Instruction::opcode) == 0) return assumptions;
  Solver unused(0, 0);
  Universe universe(site, {}, unused);
  ValueModel values(*form, universe);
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
      site.conditions.push_back(condition);
      assumptions.push_back(fmt::format("the precondition on line {} holds", lineOf(instruction.chain)));
    }
    if (block->edges.size() != 1) break;
  }
  return assumptions;
}

bool Prover::isCoveredBy(const frontend::LaunchSite &site, const TrialLaunch &trial) const {
  if (!symbolsOf(site.block).empty() || (traits.usesDynamicShared && !site.dynamicBytes.value())) return false;
  const bool isWholeGrid = symbolsOf(site.grid).empty() && trial.blocks.size() == trial.shape.grid.volume();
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

Proof Prover::prove(const frontend::LaunchSite &site, const TrialLaunch &example) {
  if (budget == 0) return {.reasons = {"the file's budget for proofs ran out; raise it with --budget"}};
  Solver solver(kEffortPerQuestion, std::min(budget, kEffortPerSite));
  Task task{*form, site, example, traits, arch, lineOf, solver, site.conditions};
  task.premises.push_back(isLegalLaunch(site, traits, arch));
  task.premises = relatedTo(site.values(), conjunctsOf(task.premises));
  Proof proof{provableRules()};
  if (const std::optional<std::vector<Dim3>> blocks = listBlocks(task)) {
    for (const Dim3 block : *blocks)
      if (proof.reasons.empty())
        proof.include(proveForBlock(task, block));
      else
        proof.provedRules.clear();
  } else {
    proof = proveForCommonBlocks(task);
  }
  budget -= std::min(budget, solver.spentEffort());
  return proof;
}

} // namespace tilecheck::analysis
