#include "tilecheck/core/conditions.h"

#include <cstdint>
#include <optional>
#include <regex>
#include <string>

namespace tilecheck {
namespace {

/// A condition that compares something with a number.
struct Bound {
  /// What stands before the relation, and after the number.
  std::string subject, rest;
  std::string relation;
  int64_t number = 0;
};

std::string withoutCounts(std::string_view condition) {
  static const std::regex counts(R"((\bline | and )\d+( more)?)");
  return std::regex_replace(std::string(condition), counts, "$1");
}

std::optional<Bound> boundOf(const std::string &condition) {
  static const std::regex form(R"((.*?) (<=|>=|==|is a multiple of|has at least|has at most) (-?\d{1,18})\b(.*))");
  std::smatch parts;
  if (!std::regex_match(condition, parts, form)) return std::nullopt;
  const std::string relation = parts[2] == "has at least" ? ">=" : parts[2] == "has at most" ? "<=" : parts[2].str();
  return Bound{parts[1], parts[4], relation, std::stoll(parts[3])};
}

} // namespace

bool implies(std::string_view tighter, std::string_view looser) {
  const std::string first = withoutCounts(tighter), second = withoutCounts(looser);
  if (first == second) return true;
  const std::optional<Bound> known = boundOf(first), wanted = boundOf(second);
  if (!known) return false;
  const bool isExact = known->relation == "==";
  if (second == known->subject + " is a power of two" + known->rest)
    return isExact && known->number > 0 && (known->number & (known->number - 1)) == 0;
  if (!wanted || known->subject != wanted->subject || known->rest != wanted->rest ||
      (!isExact && known->relation != wanted->relation))
    return false;
  if (wanted->relation == "<=") return known->number <= wanted->number;
  if (wanted->relation == ">=") return known->number >= wanted->number;
  return wanted->relation != "==" && wanted->number != 0 && known->number % wanted->number == 0;
}

} // namespace tilecheck
