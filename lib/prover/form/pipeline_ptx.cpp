#include "pipeline_ptx.h"

#include <algorithm>

namespace tilecheck::analysis::prover {
namespace {

using Kind = PtxEffect::Kind;
using OperandKind = ptx::Operand::Kind;

bool startsWithAny(std::string_view text, std::initializer_list<std::string_view> prefixes) {
  return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return text.starts_with(prefix); });
}

bool readsPlaceOfThread(const ptx::Operand &operand) {
  return startsWithAny(operand.name, {"%laneid", "%lanemask_", "%tid", "%ntid", "%cluster_cta", "%cluster_ncta"}) ||
         std::ranges::any_of(operand.elements, readsPlaceOfThread);
}

/// Whether it names only operands, the assembly's own registers, and special registers that a thread's place fixes.
bool isSelfContained(const ptx::Function &assembly, const ptx::Operand &operand) {
  const auto declaresIt = [&](const ptx::Scope &scope) {
    return scope.labels.contains(operand.name) || std::ranges::any_of(scope.variables, [&](const ptx::Variable &one) {
             return one.registerCount ? operand.name.starts_with(one.name) : operand.name == one.name;
           });
  };
  if (operand.kind != OperandKind::Name)
    return std::ranges::all_of(operand.elements,
                               [&](const ptx::Operand &part) { return isSelfContained(assembly, part); });
  return operand.name == "_" || std::ranges::any_of(assembly.scopes, declaresIt) ||
         operand.name.starts_with(kOperandPrefix) || readsPlaceOfThread(operand);
}

bool isSimulated(const ptx::Instruction &instruction) {
  const bool reachesOtherBlock = hasModifier(instruction, "shared::cluster") &&
                                 startsWithAny(instruction.mnemonic(), {"ld.", "st.", "atom.", "red."});
  return reachesOtherBlock || startsWithAny(instruction.mnemonic(), {"mbarrier.init",
                                                                     "mbarrier.inval",
                                                                     "mbarrier.arrive",
                                                                     "mbarrier.expect_tx",
                                                                     "mbarrier.complete_tx",
                                                                     "cp.async.bulk",
                                                                     "cp.reduce.async.bulk",
                                                                     "cp.async.mbarrier",
                                                                     "st.async",
                                                                     "red.async",
                                                                     "wgmma",
                                                                     "bar.sync",
                                                                     "bar.arrive",
                                                                     "bar.cta.sync",
                                                                     "bar.cta.arrive",
                                                                     "barrier.sync",
                                                                     "barrier.arrive",
                                                                     "barrier.cta.sync",
                                                                     "barrier.cta.arrive",
                                                                     "barrier.cluster",
                                                                     "mapa",
                                                                     "setmaxnreg"});
}

/// Whether the statement writes its first operand.
bool hasResult(const ptx::Instruction &instruction) {
  return !instruction.operands.empty() && instruction.operands[0].kind != OperandKind::Address &&
         !startsWithAny(instruction.mnemonic(), {"bar", "nanosleep", "setmaxnreg", "wgmma.wait", "cp."});
}

bool copiesIntoGlobal(const ptx::Instruction &copy) {
  const auto firstSpace = std::ranges::find_if(
      copy.modifiers, [](std::string_view modifier) { return startsWithAny(modifier, {"shared", "global"}); });
  return firstSpace != copy.modifiers.end() && *firstSpace == "global";
}

/// The parts of the statement that decide what it does to shared memory.
std::vector<const ptx::Operand *> decisivePartsOf(const ptx::Instruction &instruction) {
  const bool isCopy = instruction.opcode == "cp" && hasModifier(instruction, "bulk");
  const bool movesData = startsWithAny(instruction.mnemonic(), {"st.", "atom.", "red."});
  const size_t globalOperand = copiesIntoGlobal(instruction) ? 0 : 1;
  std::vector<const ptx::Operand *> parts;
  for (size_t index = hasResult(instruction) ? 1 : 0; index < instruction.operands.size(); ++index) {
    const ptx::Operand &operand = instruction.operands[index];
    if (isCopy && index == globalOperand && hasModifier(instruction, "global")) {
      // The map has the box. Coordinates only clip it.
      if (hasModifier(instruction, "tensor") && !operand.elements.empty()) parts.push_back(&operand.elements.front());
    } else if (movesData ? operand.kind == OperandKind::Address
                         : instruction.opcode != "wgmma" || operand.kind != OperandKind::List) {
      parts.push_back(&operand);
    }
  }
  return parts;
}

/// Where a thread goes from a poll whose predicate is `succeeds`: to a poll, or past the last statement. Nothing if it
/// does anything else on the way.
std::optional<size_t> destinationAfter(const ptx::Function &assembly, size_t poll, bool succeeds) {
  const std::vector<ptx::Instruction> &code = assembly.instructions;
  size_t at = poll + 1;
  for (size_t steps = 0; at < code.size() && at != poll; ++steps) {
    const ptx::Instruction &instruction = code[at++];
    const std::optional<ptx::Operand> &guard = instruction.guard;
    if (steps > code.size() || (guard && guard->name != code[poll].operands[0].name)) return std::nullopt;
    if (instruction.opcode == "nanosleep" || (guard && guard->negated == succeeds)) continue;
    if (instruction.opcode != "bra") return std::nullopt;
    const auto scope = std::ranges::find_if(
        assembly.scopes, [&](const ptx::Scope &one) { return one.labels.contains(instruction.operands[0].name); });
    if (scope == assembly.scopes.end()) return std::nullopt;
    at = scope->labels.find(instruction.operands[0].name)->second;
  }
  return at;
}

bool givesOutcome(const ptx::Function &assembly, size_t poll) {
  if (poll + 2 != assembly.instructions.size()) return false;
  const ptx::Instruction &choice = assembly.instructions.back();
  const auto is = [&](size_t index, int64_t value) {
    return choice.operands[index].kind == OperandKind::Integer && choice.operands[index].value == value;
  };
  return choice.opcode == "selp" && !choice.guard && choice.operands.size() == 4 &&
         assemblyIndexOf(choice.operands[0]) == 0U && is(1, 1) && is(2, 0) && !choice.operands[3].negated &&
         choice.operands[3].name == assembly.instructions[poll].operands[0].name;
}

} // namespace

std::optional<unsigned> assemblyIndexOf(const ptx::Operand &operand) {
  if (operand.kind != OperandKind::Name || !operand.name.starts_with(kOperandPrefix)) return std::nullopt;
  return std::stoi(operand.name.substr(kOperandPrefix.size()));
}

void addOperandsNamedIn(const ptx::Operand &operand, std::vector<unsigned> &named) {
  if (const std::optional<unsigned> index = assemblyIndexOf(operand)) named.push_back(*index);
  for (const ptx::Operand &element : operand.elements) addOperandsNamedIn(element, named);
}

void describeForTrials(const ptx::Function &assembly, const ptx::Instruction &instruction, PtxEffect &effect) {
  const auto isOwn = [&](const ptx::Operand &operand) { return isSelfContained(assembly, operand); };
  if (!std::ranges::all_of(instruction.operands, isOwn) || (instruction.guard && !isOwn(*instruction.guard))) return;
  for (const ptx::Operand *part : decisivePartsOf(instruction)) addOperandsNamedIn(*part, effect.decisiveOperands);
  if (instruction.guard) addOperandsNamedIn(*instruction.guard, effect.decisiveOperands);

  const std::string &mnemonic = effect.mnemonic;
  if (effect.kind == Kind::Computes || effect.kind == Kind::MovesAddress)
    effect.isRepeatable = !startsWithAny(mnemonic, {"activemask", "match", "shfl", "vote", "redux", "mma", "movmatrix",
                                                    "addc", "subc", "madc", "tex", "tld4", "txq", "suld"});
  // A predicated statement may leave its result as the register happened to be.
  effect.isPure = effect.isRepeatable && instruction.opcode != "elect" && !instruction.guard &&
                  effect.kind == Kind::Computes && std::ranges::none_of(instruction.operands, readsPlaceOfThread);
  if (effect.kind != Kind::Unknown) return;
  if (mnemonic.starts_with("cp.async.bulk.prefetch"))
    effect.kind = Kind::AccessesGlobal;
  else if (instruction.opcode == "bra" && instruction.operands.size() == 1)
    effect.kind = Kind::Branches;
  else if (startsWithAny(mnemonic, {"mbarrier.try_wait", "mbarrier.test_wait"}) && !instruction.guard &&
           hasResult(instruction))
    effect.kind = Kind::Polls;
  else if (isSimulated(instruction))
    effect.kind = Kind::Simulated;
  if (instruction.opcode == "cp" && hasModifier(instruction, "bulk") && instruction.operands.size() > 1) {
    std::vector<unsigned> tile;
    addOperandsNamedIn(instruction.operands[copiesIntoGlobal(instruction) ? 1 : 0], tile);
    if (tile.size() == 1)
      std::tie(effect.operand, effect.alignment) =
          std::pair(tile.front(), hasModifier(instruction, "tensor") ? 128 : 16);
  }
  effect.givesToken = mnemonic.starts_with("mbarrier.arrive");
  effect.mapsAddress = instruction.opcode == "mapa";
  effect.waits = instruction.opcode.starts_with("bar") && !hasModifier(instruction, "arrive");
  // What it loads may decide a later statement.
  effect.isRepeatable = effect.kind != Kind::Unknown && !startsWithAny(mnemonic, {"ld.", "atom."});
}

void resolvePolls(const ptx::Function &assembly, std::span<PtxEffect> effects) {
  const auto poll = std::ranges::find(effects, Kind::Polls, &PtxEffect::kind);
  const size_t at = poll - effects.begin();
  const bool isAlone = std::ranges::count(effects, Kind::Polls, &PtxEffect::kind) == 1 &&
                       std::ranges::count(effects.begin(), poll, Kind::Branches, &PtxEffect::kind) == 0;
  if (isAlone && givesOutcome(assembly, at)) return;
  const bool isLoop =
      isAlone && destinationAfter(assembly, at, false) == at && destinationAfter(assembly, at, true) == effects.size();
  for (PtxEffect &effect : effects) {
    effect.waits |= effect.kind == Kind::Polls;
    if (effect.kind == Kind::Polls) effect.kind = isLoop ? Kind::Simulated : Kind::Unknown;
    if (effect.kind == Kind::Branches) effect.kind = isLoop ? Kind::Computes : Kind::Unknown;
  }
}

} // namespace tilecheck::analysis::prover
