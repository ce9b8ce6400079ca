#include "tilecheck/core/error.h"
#include "tilecheck/plan/trial_plan.h"
#include "tilecheck/symbolic/build.h"
#include "tilecheck/symbolic/inspect.h"

#include <bit>
#include <charconv>

namespace tilecheck::analysis {

using namespace symbolic;
using frontend::ArgumentField;

namespace {

template <class Number, class... Base> std::optional<Number> parse(std::string_view text, Base... base) {
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number, base...);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

Term parseInteger(const ArgumentField &field, std::string_view text) {
  const unsigned width = 8 * field.bytes;
  if (text == "true" || text == "false") return constant(width, text == "true" ? 1 : 0);
  const bool isNegative = text.starts_with('-');
  const std::string_view digits = text.substr(isNegative ? 1 : 0);
  const auto magnitude = digits.starts_with("0x") ? parse<uint64_t>(digits.substr(2), 16) : parse<uint64_t>(digits, 10);
  if (!magnitude) throw Error("--arg {}={}: '{}' takes an integer", field.name, text, field.name);
  if (*magnitude > (isNegative ? maskOf(width - 1) + 1 : maskOf(width)))
    throw Error("--arg {}={}: the value does not fit in {} bits", field.name, text, width);
  return constant(width, isNegative ? -*magnitude : *magnitude);
}

Term parseValue(const ArgumentField &field, std::string_view text) {
  if (field.kind == ArgumentField::Kind::Integer) return parseInteger(field, text);
  if (field.kind == ArgumentField::Kind::Pointer) {
    if (text != "null")
      throw Error("--arg {}={}: '{}' is a pointer, which can only be set to null", field.name, text, field.name);
    return truth(false);
  }
  const auto number = parse<double>(text);
  if (!number) throw Error("--arg {}={}: '{}' takes a number", field.name, text, field.name);
  return constant(8 * field.bytes,
                  field.bytes == 4 ? std::bit_cast<uint32_t>(float(*number)) : std::bit_cast<uint64_t>(*number));
}

} // namespace

frontend::LaunchSite applyOverrides(frontend::LaunchSite site, const LaunchOverrides &overrides) {
  // A value given for one of the host's symbols also settles what the host computes from it.
  TermMap<Term> given;
  std::vector<std::pair<Term *, Term>> replacements;
  const auto set = [&](Term &value, const Term &replacement) {
    const Term &core = value.operands().size() == 1 ? value[0] : value;
    if (core.op() == Op::Symbol) given[core] = resize(replacement, core.width());
    replacements.emplace_back(&value, replacement);
  };
  const auto setExtent = [&](frontend::SymbolicDim3 &extent, Dim3 value) {
    set(extent[0], constant(32, value.x));
    set(extent[1], constant(32, value.y));
    set(extent[2], constant(32, value.z));
  };
  if (overrides.grid) setExtent(site.grid, *overrides.grid);
  if (overrides.block) setExtent(site.block, *overrides.block);
  if (overrides.dynamicBytes) set(site.dynamicBytes, constant(64, *overrides.dynamicBytes));
  for (ArgumentField &field : site.arguments)
    for (const auto &[name, text] : overrides.arguments) {
      if (name != field.name) continue;
      if (field.mayBeInteger && text != "null") field.kind = ArgumentField::Kind::Integer;
      set(field.value, parseValue(field, text));
    }

  Substitution settle(given);
  site.forEachValue([&](Term &value) { value = settle(value); });
  for (const auto &[value, replacement] : replacements) *value = replacement;
  // The host's buffers were made for the host's sizes.
  if (!replacements.empty())
    for (ArgumentField &field : site.arguments) field.bufferBytes = {};
  for (Term &condition : site.conditions) condition = settle(condition);
  return site;
}

frontend::LaunchSite generalize(frontend::LaunchSite site) {
  TermMap<Term> fresh;
  site.forEachValue([&](Term &value) {
    if (value.value()) return;
    Term &standIn = fresh[value];
    if (!standIn) standIn = symbol(value.width(), {describe(value)});
    value = standIn;
  });
  site.conditions.clear();
  for (ArgumentField &field : site.arguments) field.bufferBytes = {};
  // Sizes that have lost their relations are as good as unseen.
  site.isVisible = site.isVisible && site.dynamicBytes.value() && symbolsOf(site.block).empty();
  return site;
}

} // namespace tilecheck::analysis
