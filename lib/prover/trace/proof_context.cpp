#include "proof_context.h"

#include <algorithm>

namespace tilecheck::analysis::prover {

using namespace symbolic;

ProofContext::ProofContext(const frontend::LaunchSite &site, std::span<const Term> premises, Solver &solver)
    : site(site), facts(conjunctsOf(premises)), solver(solver) {
  for (const Term &premise : facts) ranges.assume(premise);
  const auto indexBelow = [&](const Term &extent, uint32_t limit, Scope scope) {
    ranges.limit(extent, {1, limit});
    const int64_t most = std::clamp<int64_t>(ranges(extent).high, 1, limit) - 1;
    const Term index =
        most == 0 ? constant(32, 0) : counter(scope, scope == Scope::Thread ? Source::Thread : Source::Block, most);
    if (!extent.value()) facts.push_back(less(index, extent));
    return index;
  };
  const uint32_t maxBlock[] = {kMaxBlock.x, kMaxBlock.y, kMaxBlock.z}, maxGrid[] = {kMaxGrid.x, kMaxGrid.y, kMaxGrid.z};
  for (size_t axis = 0; axis < 3; ++axis) {
    threadIndex[axis] = indexBelow(site.block[axis], maxBlock[axis], Scope::Thread);
    blockIndex[axis] = indexBelow(site.grid[axis], maxGrid[axis], Scope::Always);
  }
  rank = threadIndex[0] + (threadIndex[1] + threadIndex[2] * site.block[1]) * site.block[0];
  warp = apply(Op::LShr, rank, constant(32, std::countr_zero(kWarpSize)));
}

Term ProofContext::unknown(unsigned width, Scope scope, Source source) {
  Term made = symbol(width, {"v" + std::to_string(symbols.size())});
  symbols.emplace(made, Entry{scope, source, symbols.size()});
  return made;
}

Term ProofContext::counter(Scope scope, Source source, uint32_t most) {
  Term made = unknown(32, scope, source);
  ranges.limit(made, {0, most});
  bounds[made] = atMost(made, most);
  return made;
}

Scope ProofContext::scopeOf(const Term &term) {
  if (term.value()) return Scope::Always;
  if (const auto found = scopes.find(term); found != scopes.end()) return found->second;
  const auto known = symbols.find(term);
  Scope scope = known != symbols.end() ? known->second.scope : Scope::Always;
  for (const Term &operand : term.operands()) scope = std::max(scope, scopeOf(operand));
  return scopes[term] = scope;
}

bool ProofContext::dependsOn(std::span<const Term> terms, Source source) const {
  return std::ranges::any_of(symbolsOf(terms), [&](const Term &one) {
    const auto known = symbols.find(one);
    return (known != symbols.end() ? known->second.source : Source::Launch) == source;
  });
}

bool ProofContext::isLoaded(const Term &term) {
  if (const auto found = loaded.find(term); found != loaded.end()) return found->second;
  const bool is = std::ranges::any_of(term.operands(), [&](const Term &operand) { return isLoaded(operand); });
  return loaded[term] = is;
}

bool ProofContext::isOlderThan(const Term &term, size_t count) const {
  return std::ranges::all_of(symbolsOf(term), [&](const Term &one) {
    const auto known = symbols.find(one);
    return known == symbols.end() || known->second.number < count;
  });
}

Term ProofContext::forOther(const Term &term, Scope shared) {
  if (scopeOf(term) <= shared) return term;
  TermMap<Term> &known = twins[size_t(shared)];
  if (const auto found = known.find(term); found != known.end()) return found->second;
  if (term.op() == Op::Symbol) {
    const Term twin = symbol(term.width(), {term.info().name + "'"});
    twinSymbols[size_t(shared)].insert(twin);
    if (const auto bound = bounds.find(term); bound != bounds.end())
      bounds[twin] = Substitution({{term, twin}})(Term(bound->second));
    return known[term] = twin;
  }
  std::vector<Term> operands;
  for (const Term &operand : term.operands()) operands.push_back(forOther(operand, shared));
  return known[term] = rebuild(term, operands);
}

std::vector<Term> ProofContext::factsFor(std::span<const Term> truths) {
  std::vector<Term> all = facts;
  const std::vector<Term> used = symbolsOf(truths);
  for (const Scope shared : {Scope::Always, Scope::Block, Scope::Warp}) {
    if (std::ranges::none_of(used, [&](const Term &one) { return twinSymbols[size_t(shared)].contains(one); }))
      continue;
    for (const Term &fact : facts)
      if (scopeOf(fact) > shared) all.push_back(forOther(fact, shared));
  }
  return relatedTo(truths, all);
}

Solution ProofContext::solve(std::span<const Term> truths, Solver &other) {
  std::vector<Term> question = factsFor(truths);
  question.insert(question.end(), truths.begin(), truths.end());
  return ask(std::move(question), other);
}

Solution ProofContext::ask(std::vector<Term> question, Solver &asked) {
  for (const Term &one : symbolsOf(question))
    if (const auto bound = bounds.find(one); bound != bounds.end()) question.push_back(bound->second);
  const Term whole = allOf(question);
  if (refuted.contains(whole)) return {Solution::Answer::Unsatisfiable};
  Solution solution = asked.solve(question);
  if (solution.isImpossible()) refuted.insert(whole);
  return solution;
}

Solution ProofContext::solve(std::span<const Term> core, std::span<const Term> context) {
  std::vector<Term> all(core.begin(), core.end()), near = all;
  all.insert(all.end(), context.begin(), context.end());
  const std::vector<Term> inCore = symbolsOf(core);
  TermSet allowed(inCore.begin(), inCore.end());
  for (const Term &index : threadIndex)
    allowed.insert(
        {index, forOther(index, Scope::Always), forOther(index, Scope::Block), forOther(index, Scope::Warp)});

  const std::vector<Term> known = factsFor(all);
  all.insert(all.end(), known.begin(), known.end());
  std::copy_if(all.begin() + ptrdiff_t(core.size()), all.end(), std::back_inserter(near), [&](const Term &truth) {
    return std::ranges::all_of(symbolsOf(truth), [&](const Term &one) { return allowed.contains(one); });
  });
  if (near.size() != all.size() && ask(std::move(near), solver).isImpossible())
    return {Solution::Answer::Unsatisfiable};
  return ask(std::move(all), solver);
}

} // namespace tilecheck::analysis::prover
