#include "inline_ptx.h"

#include <algorithm>
#include <map>
#include <regex>
#include <sstream>

namespace tilecheck::analysis::prover {
namespace {

using Kind = PtxEffect::Kind;

bool isAnyOf(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

bool onlyComputes(std::string_view operation) {
  return isAnyOf(operation, {"abs",       "activemask",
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
                             "vabsdiff",  "vabsdiff4",
                             "vadd",      "vadd4",
                             "vote",      "vsub4",
                             "vsub2",     "vadd2",
                             "vset2",     "vset4",
                             "vmin2",     "vmin4",
                             "vmax2",     "vmax4",
                             "vavrg2",    "vavrg4",
                             "vabsdiff2", "xor"});
}

/// ptxas takes modifiers in any order.
uint32_t bytesAccessedBy(const std::string &mnemonic) {
  static const std::regex type(R"(\.(?:b|u|s|f|bf)(8|16|32|64|128)(x2)?(\.|$))"), vector(R"(\.v([248])(\.|$))");
  std::smatch element, length;
  if (!std::regex_search(mnemonic, element, type)) return 0;
  return (std::regex_search(mnemonic, length, vector) ? std::stoi(length[1]) : 1) * std::stoi(element[1]) / 8 *
         (element[2].matched ? 2 : 1);
}

std::vector<unsigned> operandsNamedIn(const std::string &text) {
  static const std::regex operand(R"(\$(\d{1,4}))");
  std::vector<unsigned> named;
  for (auto match = std::sregex_iterator(text.begin(), text.end(), operand); match != std::sregex_iterator(); ++match)
    named.push_back(std::stoi((*match)[1]));
  return named;
}

/// False unless the text starts with a number or an operand.
bool readAmount(const std::string &text, PtxEffect &effect) {
  static const std::regex amount(R"(^(\$?)(0|[1-9]\d{0,2})(,|$))");
  std::smatch match;
  if (!std::regex_search(text, match, amount)) return false;
  if (match[1].length() != 0)
    effect.amountOperand = std::stoi(match[2]);
  else
    effect.amount = std::stoi(match[2]);
  return true;
}

void describeAccess(const std::string &operation, const std::string &operands, PtxEffect &effect) {
  static const std::regex address(
      R"(^([^\[]*)\[\$(\d{1,3})(?:\+(?:(-?(?:0[0-7]{0,9}|[1-9]\d{0,8}|0x[\da-fA-F]{1,7}))|\$(\d{1,3})))?\])");
  const auto has = [&](std::string_view modifier) { return effect.mnemonic.find(modifier) != std::string::npos; };
  const bool isMatrix = operation.ends_with("matrix"), isCopy = operation == "cp";
  if (!isCopy && (has(".global") || has(".const") || has(".param"))) {
    effect.kind = Kind::AccessesGlobal;
    return;
  }
  std::smatch match;
  if (has("cluster") || has(".async.") != isCopy || (isMatrix && !has(".m8n8")) ||
      !std::regex_search(operands, match, address))
    return;
  effect.operand = std::stoi(match[2]);
  effect.offset = match[3].matched ? std::stoi(match[3], nullptr, 0) : 0;
  if (match[4].matched) effect.offsetOperand = std::stoi(match[4]);
  effect.otherOperands = operandsNamedIn(match[1].str() + "," + match.suffix().str());
  effect.isShared = has(".shared");
  effect.amount = isMatrix ? 16 : bytesAccessedBy(effect.mnemonic);
  if (isMatrix) effect.lanes = has(".x1") ? 8 : has(".x2") ? 16 : 32;
  const bool isAtomic = operation == "atom" || operation == "red";
  effect.access = isAtomic ? AccessKind::Atomic : operation.starts_with("ld") ? AccessKind::Read : AccessKind::Write;
  if (isCopy) effect.access = AccessKind::AsyncWrite;
  if (isCopy ? readAmount(operands.substr(std::min(operands.size(), operands.rfind(']') + 2)), effect)
             : effect.amount != 0)
    effect.kind = Kind::Accesses;
}

PtxEffect effectOf(const std::string &mnemonic, const std::string &operands, bool isPredicated) {
  PtxEffect effect{.mnemonic = mnemonic, .otherOperands = operandsNamedIn(operands), .isPredicated = isPredicated};
  const std::string operation = mnemonic.substr(0, mnemonic.find('.'));
  if (isAnyOf(operation, {"ld", "ldu", "st", "atom", "red", "ldmatrix", "stmatrix"}) ||
      mnemonic.starts_with("cp.async.ca.") || mnemonic.starts_with("cp.async.cg.")) {
    describeAccess(operation, operands, effect);
  } else if (isPredicated) {
    if (onlyComputes(operation)) effect.kind = Kind::Computes;
  } else if (mnemonic == "mov.u32" && operands.find("%laneid") != std::string::npos &&
             operands.find("%lanemask") == std::string::npos) {
    effect.kind = Kind::ReadsLane;
  } else if (operation == "cvta" || mnemonic == "cvt.u32.u64") {
    effect.kind = Kind::MovesAddress;
  } else if (onlyComputes(operation) || operation == "membar" || operation == "fence") {
    effect.kind = Kind::Computes;
  } else if (mnemonic == "cp.async.commit_group") {
    effect.kind = Kind::CommitsCopies;
  } else if (mnemonic == "cp.async.wait_all" || (mnemonic == "cp.async.wait_group" && readAmount(operands, effect))) {
    effect.kind = Kind::AwaitsCopies;
  } else if (isAnyOf(mnemonic, {"bar.sync", "barrier.sync", "barrier.sync.aligned"}) && operands == "0") {
    effect.kind = Kind::Barrier;
  } else if (operation == "trap") {
    effect.kind = Kind::Traps;
  }
  return effect;
}

/// The predicates of one piece of assembly that are comparisons of its operands and of numbers.
class Comparisons {
public:
  std::optional<std::vector<unsigned>> operandsOf(const std::string &guard) const {
    const auto found = known.find(guard.substr(guard.starts_with("@!") ? 2 : 1));
    return found == known.end() ? std::nullopt : std::optional(found->second);
  }

  void pass(const PtxEffect &effect, const std::string &operands) {
    static const std::regex comparison(R"(([%\w]+),(\$\d+|-?\d\w*),(\$\d+|-?\d\w*))");
    const std::string results = operands.substr(0, operands.find(','));
    std::erase_if(known, [&](const auto &entry) { return results.find(entry.first) != std::string::npos; });
    if (effect.mnemonic.starts_with("setp.") && !effect.isPredicated && std::regex_match(operands, comparison))
      known[results] = effect.otherOperands;
  }

  void forget() { known.clear(); }

private:
  std::map<std::string, std::vector<unsigned>> known;
};

} // namespace

std::vector<PtxEffect> effectsOf(std::string_view assembly) {
  static const std::regex decoration(R"(//[^\n]*|\$\(|\$\)|[{}])");
  std::istringstream statements(std::regex_replace(std::string(assembly), decoration, " "));
  std::vector<PtxEffect> effects;
  Comparisons comparisons;
  for (std::string statement; std::getline(statements, statement, ';');) {
    std::istringstream words(statement);
    std::string mnemonic, operands;
    if (!(words >> mnemonic)) continue;
    if (mnemonic.starts_with(".reg")) {
      // It may hide a predicate of an outer scope.
      comparisons.forget();
      continue;
    }
    const bool isPredicated = mnemonic.starts_with('@');
    const std::string guard = isPredicated ? mnemonic : "";
    if (isPredicated) words >> mnemonic;
    for (std::string word; words >> word;) operands += word;
    if (mnemonic == "cp.async.wait_all" && !isPredicated) effects.push_back({Kind::CommitsCopies});
    PtxEffect &effect = effects.emplace_back(effectOf(mnemonic, operands, isPredicated));
    if (isPredicated) effect.deciders = comparisons.operandsOf(guard);
    comparisons.pass(effect, operands);
  }
  return effects;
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
