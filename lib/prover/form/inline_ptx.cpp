#include "inline_ptx.h"

#include "pipeline_ptx.h"
#include "tilecheck/core/error.h"

#include <algorithm>
#include <regex>

namespace tilecheck::analysis::prover {
namespace {

using Kind = PtxEffect::Kind;
using OperandKind = ptx::Operand::Kind;

bool isAnyOf(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

bool onlyComputes(std::string_view operation) {
  static const std::set<std::string_view> operations{"abs",       "activemask",
                                                     "add",       "addc",
                                                     "and",       "bfe",
                                                     "bfi",       "bfind",
                                                     "bmsk",      "brev",
                                                     "clz",       "copysign",
                                                     "cos",       "createpolicy",
                                                     "cvt",       "div",
                                                     "dp2a",      "dp4a",
                                                     "elect",     "ex2",
                                                     "fma",       "griddepcontrol",
                                                     "lg2",       "lop3",
                                                     "mad",       "mad24",
                                                     "madc",      "match",
                                                     "max",       "min",
                                                     "mma",       "mov",
                                                     "movmatrix", "mul",
                                                     "mul24",     "nanosleep",
                                                     "neg",       "not",
                                                     "or",        "popc",
                                                     "prefetch",  "prmt",
                                                     "rcp",       "redux",
                                                     "rem",       "rsqrt",
                                                     "sad",       "selp",
                                                     "set",       "setp",
                                                     "shf",       "shfl",
                                                     "shl",       "shr",
                                                     "sin",       "slct",
                                                     "sqrt",      "sub",
                                                     "subc",      "suld",
                                                     "sust",      "tanh",
                                                     "testp",     "tex",
                                                     "tld4",      "txq",
                                                     "vabsdiff",  "vabsdiff2",
                                                     "vabsdiff4", "vadd",
                                                     "vadd2",     "vadd4",
                                                     "vavrg2",    "vavrg4",
                                                     "vmax2",     "vmax4",
                                                     "vmin2",     "vmin4",
                                                     "vote",      "vset2",
                                                     "vset4",     "vsub2",
                                                     "vsub4",     "xor"};
  return operations.contains(operation);
}

/// Resolves LLVM's escapes, with a name or a number for each operand.
std::string expand(std::string_view assembly, const std::map<unsigned, int64_t> &constants) {
  static const std::regex escape(R"(\$(?:(\d{1,4})|\{(\d{1,4})(?::\w*)?\}|\{:\w+\}|([$()|])))");
  std::string text;
  auto rest = assembly.begin();
  for (std::match_results<std::string_view::const_iterator> match;
       std::regex_search(rest, assembly.end(), match, escape); rest = match[0].second) {
    text.append(rest, match[0].first);
    if (match[1].matched || match[2].matched) {
      const unsigned index = std::stoi(match[match[1].matched ? 1 : 2]);
      text +=
          constants.contains(index) ? std::to_string(constants.at(index)) : fmt::format("{}{}", kOperandPrefix, index);
    } else {
      text += match[3] == "(" ? "{" : match[3] == ")" ? "}" : match[3].str();
    }
  }
  return text.append(rest, assembly.end());
}

/// In any of its spellings: "shared", "shared::cta".
bool namesSpace(const ptx::Instruction &instruction, std::string_view space) {
  return std::ranges::any_of(instruction.modifiers,
                             [&](std::string_view one) { return one.substr(0, one.find(':')) == space; });
}

uint32_t bytesAccessedBy(const ptx::Instruction &instruction) {
  const uint32_t length = hasModifier(instruction, "v2")   ? 2
                          : hasModifier(instruction, "v4") ? 4
                          : hasModifier(instruction, "v8") ? 8
                                                           : 1;
  for (const std::string &modifier : instruction.modifiers)
    if (const ptx::Type *type = ptx::findType(modifier)) return length * type->bytes();
  return 0;
}

void describeAccess(const ptx::Instruction &instruction, PtxEffect &effect) {
  const std::string &operation = instruction.opcode;
  const bool isMatrix = operation == "ldmatrix" || operation == "stmatrix", isCopy = operation == "cp";
  if (!isCopy &&
      (namesSpace(instruction, "global") || namesSpace(instruction, "const") || namesSpace(instruction, "param"))) {
    effect.kind = Kind::AccessesGlobal;
    return;
  }
  const auto address = std::ranges::find(instruction.operands, OperandKind::Address, &ptx::Operand::kind);
  if (hasModifier(instruction, "shared::cluster") || hasModifier(instruction, "async") != isCopy ||
      (isMatrix && !hasModifier(instruction, "m8n8")) || address == instruction.operands.end() ||
      address->elements.size() != 1 || !assemblyIndexOf(address->elements[0]))
    return;
  effect.operand = *assemblyIndexOf(address->elements[0]);
  effect.offset = address->elements[0].value;
  effect.otherOperands.clear();
  for (const ptx::Operand &operand : instruction.operands)
    if (&operand != &*address) addOperandsNamedIn(operand, effect.otherOperands);
  effect.isShared = namesSpace(instruction, "shared");
  effect.amount = isMatrix ? 16 : bytesAccessedBy(instruction);
  if (isMatrix) effect.lanes = hasModifier(instruction, "x1") ? 8 : hasModifier(instruction, "x2") ? 16 : 32;
  effect.access = operation == "atom" || operation == "red" ? AccessKind::Atomic
                  : operation.starts_with("ld")             ? AccessKind::Read
                                                            : AccessKind::Write;
  if (isCopy) {
    effect.access = AccessKind::AsyncWrite;
    const bool hasSize = instruction.operands.size() > 2 && instruction.operands[2].kind == OperandKind::Integer;
    effect.amount = hasSize ? instruction.operands[2].value : 0;
  }
  if (effect.amount != 0) effect.kind = Kind::Accesses;
}

PtxEffect effectOf(const ptx::Instruction &instruction) {
  PtxEffect effect{.mnemonic = instruction.mnemonic(), .isPredicated = instruction.guard.has_value()};
  for (const ptx::Operand &operand : instruction.operands) addOperandsNamedIn(operand, effect.otherOperands);
  const std::string &operation = instruction.opcode, &mnemonic = effect.mnemonic;
  const bool hasOneNumber = instruction.operands.size() == 1 && instruction.operands[0].kind == OperandKind::Integer;
  const bool isCopy = operation == "cp" && (hasModifier(instruction, "ca") || hasModifier(instruction, "cg"));
  if (isCopy || isAnyOf(operation, {"ld", "ldu", "st", "atom", "red", "ldmatrix", "stmatrix"})) {
    describeAccess(instruction, effect);
  } else if (effect.isPredicated) {
    if (onlyComputes(operation)) effect.kind = Kind::Computes;
  } else if (operation == "cvta" || mnemonic == "cvt.u32.u64") {
    effect.kind = Kind::MovesAddress;
    effect.makesGeneric = operation == "cvta" && namesSpace(instruction, "shared") && !hasModifier(instruction, "to");
  } else if (onlyComputes(operation) || operation == "membar" || operation == "fence") {
    effect.kind = Kind::Computes;
    effect.isFence = !onlyComputes(operation);
    if (operation == "mov" && instruction.operands.size() == 2 && !assemblyIndexOf(instruction.operands[1]))
      effect.source = instruction.operands[1].name;
  } else if (mnemonic == "cp.async.commit_group") {
    effect.kind = Kind::CommitsCopies;
  } else if (mnemonic == "cp.async.wait_all" || (mnemonic == "cp.async.wait_group" && hasOneNumber)) {
    effect.kind = Kind::AwaitsCopies;
    effect.amount = hasOneNumber ? instruction.operands[0].value : 0;
    effect.commitsFirst = !hasOneNumber;
  } else if (isAnyOf(mnemonic, {"bar.sync", "barrier.sync", "barrier.sync.aligned"}) && hasOneNumber &&
             instruction.operands[0].value == 0) {
    effect.kind = Kind::Barrier;
  } else if (operation == "trap") {
    effect.kind = Kind::Traps;
  }
  return effect;
}

/// The predicates of one piece of assembly that are comparisons of its operands and of numbers.
class Comparisons {
public:
  std::optional<std::vector<unsigned>> decidersOf(const ptx::Instruction &instruction) const {
    const auto found = known.find({instruction.scope, instruction.guard->name});
    return found == known.end() ? std::nullopt : std::optional(found->second);
  }

  void pass(const ptx::Instruction &instruction, const PtxEffect &effect) {
    if (instruction.operands.empty()) return;
    const ptx::Operand &result = instruction.operands.front();
    std::erase_if(known, [&](const auto &entry) {
      return entry.first.second == result.name ||
             std::ranges::count(result.elements, entry.first.second, &ptx::Operand::name) != 0;
    });
    const auto isGiven = [](const ptx::Operand &operand) {
      return operand.kind == OperandKind::Integer || assemblyIndexOf(operand);
    };
    if (instruction.opcode == "setp" && !instruction.guard && result.kind == OperandKind::Name &&
        instruction.operands.size() == 3 && isGiven(instruction.operands[1]) && isGiven(instruction.operands[2]))
      known[{instruction.scope, result.name}] = effect.otherOperands;
  }

private:
  /// By scope and name, as an inner scope may declare a name again.
  std::map<std::pair<uint32_t, std::string>, std::vector<unsigned>> known;
};

} // namespace

std::vector<PtxEffect> effectsOf(std::string_view assembly, const std::map<unsigned, int64_t> &constants) try {
  const ptx::Module module =
      ptx::parse(fmt::format(".version 8.0 .func assembly() {{\n{}\n;}}", expand(assembly, constants)), "asm");
  const ptx::Function &function = module.functions.front();
  const auto declaresMemory = [](const ptx::Scope &scope) {
    return std::ranges::any_of(scope.variables,
                               [](const ptx::Variable &one) { return one.space != ptx::Space::Register; });
  };
  if (!function.syntaxError.empty() || module.functions.size() > 1 ||
      std::ranges::any_of(function.scopes, declaresMemory))
    throw Error("it is more than statements on registers");
  std::vector<PtxEffect> effects;
  Comparisons comparisons;
  for (const ptx::Instruction &instruction : function.instructions) {
    PtxEffect &effect = effects.emplace_back(effectOf(instruction));
    if (instruction.guard) effect.deciders = comparisons.decidersOf(instruction);
    comparisons.pass(instruction, effect);
    describeForTrials(function, instruction, effect);
  }
  resolvePolls(function, effects);
  return effects;
} catch (const Error &) {
  return {{.mnemonic = "that it cannot read"}};
}

std::optional<MatrixLayout> matrixLayoutOf(std::string_view intrinsic) {
  static const std::regex form(R"(\.m(\d+)n(\d+)k(\d+)\.\w+\.([abcd])\.(row|col)(?:\.stride)?\.[a-z]+(8|16|32|64)\b)");
  std::match_results<std::string_view::const_iterator> match;
  if (!std::regex_search(intrinsic.begin(), intrinsic.end(), match, form)) return std::nullopt;
  const uint32_t rows = std::stoi(match[match[4] == "b" ? 3 : 1]), columns = std::stoi(match[match[4] == "a" ? 3 : 2]);
  const bool isByRow = match[5] == "row";
  return MatrixLayout{isByRow ? rows : columns, isByRow ? columns : rows, uint32_t(std::stoi(match[6]) / 8)};
}

} // namespace tilecheck::analysis::prover
