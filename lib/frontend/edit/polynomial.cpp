#include "polynomial.h"

#include <fmt/ranges.h>

#include <algorithm>

namespace tilecheck::frontend {

Polynomial::Polynomial(int64_t constant) { add({}, constant); }

Polynomial Polynomial::of(std::string factor) {
  Polynomial single;
  single.add({std::move(factor)}, 1);
  return single;
}

void Polynomial::add(const Product &product, int64_t times) {
  int64_t &sum = terms[product];
  sum = int64_t(uint64_t(sum) + uint64_t(times));
  if (sum == 0) terms.erase(product);
}

Polynomial Polynomial::operator+(const Polynomial &other) const {
  Polynomial sum = *this;
  for (const auto &[product, times] : other.terms) sum.add(product, times);
  return sum;
}

Polynomial Polynomial::operator*(const Polynomial &other) const {
  Polynomial result;
  for (const auto &[left, leftTimes] : terms)
    for (const auto &[right, rightTimes] : other.terms) {
      Product both = left;
      both.insert(right.begin(), right.end());
      result.add(both, int64_t(uint64_t(leftTimes) * uint64_t(rightTimes)));
    }
  return result;
}

Polynomial Polynomial::operator/(const Polynomial &divisor) const {
  const std::optional<int64_t> above = constant(), below = divisor.constant();
  if (above && below && *below > 0) return *above / *below;
  return of(fmt::format("({} / {})", textAsOperand(), divisor.textAsOperand()));
}

std::optional<int64_t> Polynomial::constant() const {
  if (terms.empty()) return 0;
  return terms.size() == 1 && terms.begin()->first.empty() ? std::optional(terms.begin()->second) : std::nullopt;
}

// A product is at least any part of itself, so a term that is too few can be made up by those that contain it.
bool Polynomial::reaches(const Polynomial &other) const {
  std::map<Product, int64_t> surplus = (*this - other).terms;
  for (auto &[product, lack] : surplus)
    for (auto &[larger, spare] : surplus) {
      if (lack >= 0 || spare <= 0 || !std::ranges::includes(larger, product)) continue;
      const int64_t moved = std::min(-lack, spare);
      lack += moved;
      spare -= moved;
    }
  return std::ranges::all_of(surplus, [](const auto &term) { return term.second >= 0; });
}

Polynomial Polynomial::largest(const std::vector<Polynomial> &candidates) {
  std::vector<Polynomial> kept;
  for (const Polynomial &candidate : candidates) {
    if (std::ranges::any_of(kept, [&](const Polynomial &known) { return known.reaches(candidate); })) continue;
    std::erase_if(kept, [&](const Polynomial &known) { return candidate.reaches(known); });
    kept.push_back(candidate);
  }
  Polynomial result = kept.front();
  for (size_t index = 1; index < kept.size(); ++index)
    result = of(fmt::format("max({}, {})", result.text(), kept[index].text()));
  return result;
}

std::string Polynomial::textOfTerms() const {
  std::vector<std::pair<Product, int64_t>> ordered(terms.begin(), terms.end());
  std::ranges::stable_sort(ordered, {}, [](const auto &term) {
    return std::tuple(term.second < 0, -int64_t(term.first.size()), term.second);
  });
  std::string text;
  for (const auto &[product, times] : ordered) {
    std::vector<std::string> factors(product.begin(), product.end());
    const uint64_t count = times < 0 ? -uint64_t(times) : uint64_t(times);
    if (count != 1 || factors.empty()) factors.insert(factors.begin(), std::to_string(count));
    text += fmt::format("{}{}", times < 0 ? " - " : text.empty() ? "" : " + ", fmt::join(factors, " * "));
  }
  return text.empty() ? "0" : text;
}

std::string Polynomial::textAsOperand() const {
  const bool isSingle =
      constant() || (terms.size() == 1 && terms.begin()->first.size() == 1 && terms.begin()->second == 1);
  return isSingle ? text() : fmt::format("({})", text());
}

std::string Polynomial::text() const {
  std::map<std::string, Polynomial> counts;
  for (const auto &[product, times] : terms) {
    Product rest = product;
    const auto size =
        std::ranges::find_if(rest, [](const std::string &factor) { return factor.starts_with("sizeof("); });
    const std::string unit = size == rest.end() ? "" : rest.extract(size).value();
    counts[unit].add(rest, times);
  }
  std::vector<std::string> parts;
  for (const auto &[unit, count] : counts) {
    if (unit.empty())
      parts.push_back(count.textOfTerms());
    else if (count.constant() == 1)
      parts.push_back(unit);
    else
      parts.push_back(fmt::format("{} * {}", count.terms.size() > 1 ? count.textAsOperand() : count.text(), unit));
  }
  return parts.empty() ? "0" : fmt::to_string(fmt::join(parts, " + "));
}

} // namespace tilecheck::frontend
