#include "site_list.h"

#include "tilecheck/symbolic/build.h"
#include "tilecheck/symbolic/inspect.h"

#include <algorithm>
#include <map>

namespace tilecheck::frontend::host {

using namespace symbolic;

namespace {

bool isImpossible(const LaunchSite &site) {
  return std::ranges::any_of(site.conditions, [](const Term &condition) { return condition.is(0); });
}

/// Drops the choices of ways around lost values that have nothing to do with the launch. They only cost the solver
/// time.
void dropDetours(LaunchSite &site) {
  const std::vector<Term> related = relatedTo(site.values(), site.conditions);
  const TermSet kept(related.begin(), related.end());
  std::erase_if(site.conditions, [&](const Term &condition) {
    const auto isLost = [](const Term &symbol) { return symbol.info().origin == Origin::Untracked; };
    return condition.op() == Op::Or && !kept.contains(condition) && std::ranges::any_of(symbolsOf(condition), isLost);
  });
}

/// Weakens `conditions` so that they also hold where `others` do.
void admit(std::vector<Term> &conditions, const std::vector<Term> &others) {
  const TermSet own(conditions.begin(), conditions.end()), foreign(others.begin(), others.end());
  std::vector<Term> common, ownRest, otherRest;
  for (const Term &condition : conditions) (foreign.contains(condition) ? common : ownRest).push_back(condition);
  if (ownRest.empty()) return;
  std::ranges::copy_if(others, std::back_inserter(otherRest), [&](const Term &other) { return !own.contains(other); });
  common.push_back(allOf(ownRest) | allOf(otherRest));
  conditions = conjunctsOf(common);
}

/// For two launches that are merged: keeps the buffers that leave the least room, as far as that is known.
void keepTighterBuffers(LaunchSite &site, const LaunchSite &other) {
  for (size_t index = 0; index < site.arguments.size(); ++index) {
    ArgumentField &field = site.arguments[index];
    const ArgumentField &rival = other.arguments[index];
    if (!field.bufferBytes || field.bufferBytes == rival.bufferBytes) continue;
    if (!field.bufferBytes.value())
      field.bufferBytes = {};
    else if (rival.bufferBytes && rival.bufferBytes.value() && field.bufferOffset == rival.bufferOffset)
      field.bufferBytes = constant(64, std::min(*field.bufferBytes.value(), *rival.bufferBytes.value()));
  }
}

bool isFree(const Term &term) {
  return term.op() == Op::Symbol && term.info().origin == Origin::Input && !term.info().typical;
}

const Term &withoutConversions(const Term &term) {
  return term.operands().size() == 1 ? withoutConversions(term[0]) : term;
}

Term narrowSymbolFor(const Term &wide) { return symbol(32, wide.info()); }

/// Gives one symbol to free values that the host checks to be equal, as the sizes of two tensors.
void mergeEqualInputs(LaunchSite &site) {
  for (size_t index = 0; index < site.conditions.size(); ++index) {
    const Term condition = site.conditions[index];
    if (condition.op() != Op::Equal) continue;
    for (const size_t side : {0, 1}) {
      const Term &input = condition[side], &other = condition[1 - side], &root = withoutConversions(other);
      if (!isFree(input) || !isFree(root)) continue;
      // A size that equals its own conversion to `int` is an `int`.
      const bool fitsInt =
          root == input && other.op() == Op::SignExtend && other[0].width() == 32 && other[0][0] == input;
      if (root == input && !fitsInt) continue;
      rewrite(site, Substitution({{input, fitsInt ? resize(narrowSymbolFor(input), 64, true) : other}}));
      // What came before may have been simplified away.
      index = SIZE_MAX;
      break;
    }
  }
}

/// The wide input of which the condition says just that it is not negative; else empty.
Term signedInput(const Term &condition) {
  const bool testsSign = condition.op() == Op::Xor && condition[0].op() == Op::SLess && condition[0][1].is(0);
  return testsSign && isFree(condition[0][0]) && condition[0][0].width() == 64 ? condition[0][0] : Term();
}

/// Where only the low half of a wide input is ever used, as after `int n = x.size(0)`, that half is the input.
void narrowInputs(LaunchSite &site) {
  std::vector<Term> terms = site.values();
  TermSet usedWhole(terms.begin(), terms.end());
  std::ranges::copy_if(site.conditions, std::back_inserter(terms), [&](const Term &one) { return !signedInput(one); });
  forEachSubterm(terms, [&](const Term &part) {
    if (part.op() != Op::Truncate || part.width() > 32)
      usedWhole.insert(part.operands().begin(), part.operands().end());
  });
  TermMap<Term> narrowed;
  for (const Term &input : symbolsOf(terms))
    if (isFree(input) && input.width() == 64 && !usedWhole.contains(input))
      narrowed[input] = resize(narrowSymbolFor(input), 64);
  // The sign of the whole says nothing of the half.
  std::erase_if(site.conditions,
                [&](const Term &one) { return signedInput(one) && narrowed.contains(signedInput(one)); });
  if (!narrowed.empty()) rewrite(site, Substitution(std::move(narrowed)));
}

} // namespace

void rewrite(LaunchSite &site, Substitution substitution) {
  site.forEachValue([&](Term &value) { value = substitution(value); });
  for (ArgumentField &field : site.arguments)
    if (field.bufferBytes) field.bufferBytes = substitution(field.bufferBytes);
  for (Term &condition : site.conditions) condition = substitution(condition);
  site.conditions = conjunctsOf(site.conditions);
}

void alignConstants(std::vector<LaunchSite> &sites) {
  const auto isSame = [](const ArgumentField &one) {
    return [&one](const ArgumentField &other) {
      return one.variable == other.variable && one.variableOffset == other.variableOffset;
    };
  };
  std::map<std::string, std::vector<ArgumentField>> byKernel;
  for (const LaunchSite &site : sites) {
    for (const ArgumentField &field : site.arguments) {
      if (field.variable.empty()) continue;
      const Term &root = withoutConversions(field.value);
      const bool isLost =
          root.op() == Op::Symbol && root.info().origin == Origin::Untracked && root.info().name == field.name;
      std::vector<ArgumentField> &known = byKernel[site.kernelSymbol];
      if (isLost || std::ranges::any_of(known, isSame(field))) continue;
      known.push_back(field);
      known.back().parameter += known.size() - 1;
    }
  }
  for (LaunchSite &site : sites) {
    std::vector<ArgumentField> constants = byKernel[site.kernelSymbol];
    for (ArgumentField &field : constants) {
      const auto own = std::ranges::find_if(site.arguments, isSame(field));
      field.value = own != site.arguments.end() ? own->value : symbol(8 * field.bytes, {field.name});
    }
    std::erase_if(site.arguments, [](const ArgumentField &field) { return !field.variable.empty(); });
    site.arguments.insert(site.arguments.end(), constants.begin(), constants.end());
  }
}

void trimCall(LaunchSite &call) {
  TermMap<unsigned> uses;
  std::map<std::string, Origin> origins;
  for (const ArgumentField &field : call.arguments) {
    for (const Term &symbol : symbolsOf(field.value)) ++uses[symbol];
    if (field.value.op() == Op::Symbol) origins[field.name] = field.value.info().origin;
  }
  for (const Term &condition : call.conditions)
    for (const Term &symbol : signedInput(condition) ? std::vector<Term>() : symbolsOf(condition)) ++uses[symbol];
  std::erase_if(call.arguments, [&](const ArgumentField &field) {
    const size_t dot = field.name.rfind('.');
    const Term &root = field.value.op() == Op::ZeroExtend && field.value[0].width() == 1 ? field.value[0] : field.value;
    if (dot == std::string::npos || field.kind == ArgumentField::Kind::Pointer || root.op() != Op::Symbol) return false;
    // What is not passed has the origin of the pointer that leads to it.
    const auto outer = origins.find(field.name.substr(0, dot));
    return uses[root] == 1 && !root.info().typical &&
           root.info().origin == (outer != origins.end() ? outer->second : Origin::Untracked);
  });
  call.conditions = relatedTo(call.values(), call.conditions);
}

std::vector<LaunchSite> consolidate(std::vector<LaunchSite> sites) {
  std::vector<LaunchSite> distinct;
  std::vector<std::vector<Term>> distinctValues;
  std::map<std::string, std::vector<size_t>> byKernel;
  for (LaunchSite &site : sites) {
    site.conditions = conjunctsOf(site.conditions);
    if (isImpossible(site)) continue;
    Substitution simplified = knowing(site.conditions);
    site.forEachValue([&](Term &value) { value = simplified(value); });

    // A wrapper may have two ways to make one launch.
    std::vector<size_t> &earlier = byKernel[site.kernelSymbol];
    const std::vector<Term> values = site.values();
    const auto same = std::ranges::find_if(earlier, [&](size_t index) {
      const LaunchSite &other = distinct[index];
      return distinctValues[index] == values &&
             std::ranges::equal(site.arguments, other.arguments, {}, &ArgumentField::buffer, &ArgumentField::buffer) &&
             (other.place == site.place || (!site.callPath.empty() && other.callPath == site.callPath));
    });
    if (same != earlier.end()) {
      admit(distinct[*same].conditions, site.conditions);
      keepTighterBuffers(distinct[*same], site);
    } else {
      earlier.push_back(distinct.size());
      distinctValues.push_back(values);
      distinct.push_back(std::move(site));
    }
  }
  for (LaunchSite &site : distinct) {
    dropDetours(site);
    mergeEqualInputs(site);
    narrowInputs(site);
  }
  std::erase_if(distinct, isImpossible);
  return distinct;
}

} // namespace tilecheck::frontend::host
