#include "tilecheck/symbolic/inspect.h"

#include "tilecheck/symbolic/build.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace tilecheck::symbolic {
namespace {

constexpr unsigned kMaxDescribedDepth = 6;

bool isNegation(const Term &term) { return term.width() == 1 && term.op() == Op::Xor && term[1].is(1); }

void visitOnce(const Term &term, TermSet &seen, const std::function<void(const Term &)> &visit) {
  if (!seen.insert(term).second) return;
  for (const Term &operand : term.operands()) visitOnce(operand, seen, visit);
  visit(term);
}

void addConjuncts(const Term &truth, TermSet &seen, std::vector<Term> &conjuncts) {
  if (truth.is(1) || !seen.insert(truth).second) return;
  if (truth.op() == Op::And) {
    for (const Term &operand : truth.operands()) addConjuncts(operand, seen, conjuncts);
  } else if (isNegation(truth) && truth[0].op() == Op::Or) {
    for (const Term &operand : truth[0].operands()) addConjuncts(~operand, seen, conjuncts);
  } else {
    conjuncts.push_back(truth);
  }
}

bool addAlternatives(const Term &condition, const Term &term, size_t limit, std::vector<Alternative> &found) {
  if (term.op() == Op::Select)
    return addAlternatives(condition & term[0], term[1], limit, found) &&
           addAlternatives(condition & ~term[0], term[2], limit, found);
  found.push_back({condition, term});
  return found.size() <= limit;
}

const char *spellingOf(const Term &term) {
  switch (term.op()) {
  case Op::Add: return "+";
  case Op::Sub: return "-";
  case Op::Mul: return "*";
  case Op::UDiv:
  case Op::SDiv: return "/";
  case Op::URem:
  case Op::SRem: return "%";
  case Op::And: return term.width() == 1 ? "&&" : "&";
  case Op::Or: return term.width() == 1 ? "||" : "|";
  case Op::Xor: return "^";
  case Op::Shl: return "<<";
  case Op::LShr:
  case Op::AShr: return ">>";
  case Op::Equal: return "==";
  default: return "<";
  }
}

std::string describeAt(const Term &term, unsigned depth) {
  if (const auto bits = term.value())
    return fmt::to_string(term.width() == 1 ? int64_t(*bits) : toSigned(*bits, term.width()));
  if (term.op() == Op::Symbol) return term.info().name;
  if (term.operands().size() == 1) return describeAt(term[0], depth);
  if (depth > kMaxDescribedDepth) return "...";
  const auto part = [&](const Term &operand) { return describeAt(operand, depth + 1); };
  std::string text;
  if (term.op() == Op::Select) {
    text = fmt::format("{} ? {} : {}", part(term[0]), part(term[1]), part(term[2]));
  } else if (isNegation(term)) {
    const Term &inner = term[0];
    if (inner.op() == Op::Equal)
      text = fmt::format("{} != {}", part(inner[0]), part(inner[1]));
    else if (inner.op() == Op::ULess || inner.op() == Op::SLess)
      text = fmt::format("{} <= {}", part(inner[1]), part(inner[0]));
    else
      return "!" + part(inner);
  } else if (term.op() == Op::Add && toSigned(term[1].value().value_or(0), term.width()) < 0) {
    text = fmt::format("{} - {}", part(term[0]), -*term[1].value() & maskOf(term.width()));
  } else {
    text = fmt::format("{} {} {}", part(term[0]), spellingOf(term), part(term[1]));
  }
  return depth == 0 ? text : "(" + text + ")";
}

} // namespace

uint64_t Evaluator::operator()(const Term &term) {
  if (const auto bits = term.value()) return *bits;
  if (const auto found = known.find(term); found != known.end()) return found->second;
  Evaluator &valueOf = *this;
  uint64_t bits = 0;
  switch (term.op()) {
  case Op::Symbol: break;
  case Op::ZeroExtend:
  case Op::Truncate: bits = valueOf(term[0]); break;
  case Op::SignExtend: bits = toSigned(valueOf(term[0]), term[0].width()); break;
  case Op::Select: bits = valueOf(term[valueOf(term[0]) != 0 ? 1 : 2]); break;
  default: bits = fold(term.op(), term[0].width(), valueOf(term[0]), valueOf(term[1]));
  }
  return known[term] = bits & maskOf(term.width());
}

Term Substitution::operator()(const Term &term) {
  if (term.value()) return term;
  if (const auto found = known.find(term); found != known.end()) return found->second;
  std::array<Term, 3> operands;
  std::ranges::transform(term.operands(), operands.begin(), std::ref(*this));
  const bool isSame = std::equal(term.operands().begin(), term.operands().end(), operands.begin());
  return known[term] = isSame ? term : rebuild(term, operands);
}

void forEachSubterm(std::span<const Term> terms, const std::function<void(const Term &)> &visit) {
  TermSet seen;
  for (const Term &term : terms) visitOnce(term, seen, visit);
}

bool hasChoice(std::span<const Term> terms) {
  bool has = false;
  forEachSubterm(terms, [&](const Term &part) { has |= part.op() == Op::Select; });
  return has;
}

std::vector<Term> symbolsOf(std::span<const Term> terms) {
  std::vector<Term> symbols;
  forEachSubterm(terms, [&](const Term &term) {
    if (term.op() == Op::Symbol) symbols.push_back(term);
  });
  return symbols;
}

std::vector<Term> conjunctsOf(std::span<const Term> truths) {
  TermSet seen;
  std::vector<Term> conjuncts;
  for (const Term &truth : truths) addConjuncts(truth, seen, conjuncts);
  return conjuncts;
}

Substitution knowing(std::span<const Term> conjuncts) {
  TermMap<Term> known;
  for (const Term &conjunct : conjuncts) {
    known[conjunct] = truth(true);
    if (isNegation(conjunct)) known[conjunct[0]] = truth(false);
    if (conjunct.op() == Op::Equal && conjunct[1].value()) known[conjunct[0]] = conjunct[1];
  }
  return Substitution(std::move(known));
}

std::vector<Term> relatedTo(std::span<const Term> terms, std::span<const Term> conjuncts) {
  TermMap<std::vector<size_t>> holders;
  std::vector<std::vector<Term>> symbols;
  for (const Term &conjunct : conjuncts) {
    for (const Term &symbol : symbols.emplace_back(symbolsOf(conjunct))) holders[symbol].push_back(symbols.size() - 1);
  }
  std::vector<bool> isRelated(conjuncts.size());
  for (std::vector<Term> pending = symbolsOf(terms); !pending.empty();) {
    auto entry = holders.extract(pending.back());
    pending.pop_back();
    if (!entry) continue;
    for (const size_t index : entry.mapped()) {
      if (!isRelated[index]) pending.insert(pending.end(), symbols[index].begin(), symbols[index].end());
      isRelated[index] = true;
    }
  }
  std::vector<Term> related;
  for (size_t index = 0; index < conjuncts.size(); ++index)
    if (isRelated[index]) related.push_back(conjuncts[index]);
  return related;
}

std::optional<std::vector<Alternative>> alternativesOf(const Term &term, size_t limit) {
  std::vector<Alternative> found;
  if (!addAlternatives(truth(true), term, limit, found)) return std::nullopt;
  return found;
}

std::string describe(const Term &term) { return describeAt(term, 0); }

std::string describeValue(const Term &symbol, uint64_t bits) {
  return symbol.info().isSigned ? fmt::to_string(toSigned(bits, symbol.width())) : fmt::to_string(bits);
}

} // namespace tilecheck::symbolic
