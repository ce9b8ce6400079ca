#include "facts.h"

#include "site_list.h"
#include "tilecheck/symbolic/build.h"

#include <algorithm>

namespace tilecheck::frontend::host {

using namespace symbolic;

namespace {

std::vector<Term> symbolsIn(const LaunchSite &site) {
  std::vector<Term> terms = site.values();
  terms.insert(terms.end(), site.conditions.begin(), site.conditions.end());
  return symbolsOf(terms);
}

} // namespace

void Facts::define(const Term &symbol, const Term &key, std::map<uint64_t, Term> cases) {
  definitions[symbol] = {key, std::move(cases)};
}

void Facts::applyDefinitions(LaunchSite &site) const {
  Substitution known = knowing(conjunctsOf(site.conditions));
  TermMap<Term> replacements;
  for (const Term &symbol : symbolsIn(site)) {
    const auto definition = definitions.find(symbol);
    if (definition == definitions.end()) continue;
    const auto &[key, cases] = definition->second;
    const auto chosen = cases.find(known(key).value().value_or(UINT64_MAX));
    if (chosen != cases.end()) replacements[symbol] = chosen->second;
  }
  if (!replacements.empty()) rewrite(site, Substitution(std::move(replacements)));
}

void Facts::addTo(std::span<LaunchSite *const> sites) const {
  TermMap<std::vector<LaunchSite *>> dependents;
  for (const auto &[status, answer] : refusals) dependents[status];
  for (LaunchSite *site : dependents.empty() ? sites.first(0) : sites)
    for (const Term &symbol : symbolsIn(*site))
      if (const auto found = dependents.find(symbol); found != dependents.end()) found->second.push_back(site);
  for (const auto &[status, answer] : refusals) {
    Substitution refused({{status, constant(status.width(), 1)}});
    const auto followsRefusal = [&](const LaunchSite *site) { return !refused(allOf(site->conditions)).is(0); };
    if (std::ranges::none_of(dependents[status], followsRefusal)) continue;
    for (LaunchSite *site : dependents[status]) rewrite(*site, Substitution({{status, answer}}));
  }

  for (LaunchSite *site : sites) {
    if (!definitions.empty()) applyDefinitions(*site);
    if (truths.empty()) continue;
    for (const Term &symbol : symbolsIn(*site))
      if (const auto found = truths.find(symbol); found != truths.end())
        site->conditions.insert(site->conditions.end(), found->second.begin(), found->second.end());
  }
}

} // namespace tilecheck::frontend::host
