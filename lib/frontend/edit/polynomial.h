#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace tilecheck::frontend {

/// A sum of products of C++ expressions, each of which stands for a positive size.
class Polynomial {
public:
  Polynomial(int64_t constant = 0);
  /// `factor` must bind at least as tightly as a product.
  static Polynomial of(std::string factor);
  /// `max(a, b)` of those that no other is sure to reach. There must be one.
  static Polynomial largest(const std::vector<Polynomial> &candidates);

  Polynomial operator+(const Polynomial &other) const;
  Polynomial operator-(const Polynomial &other) const { return *this + other * -1; }
  Polynomial operator*(const Polynomial &other) const;
  Polynomial operator/(const Polynomial &divisor) const;

  std::optional<int64_t> constant() const;
  /// With each `sizeof` factored out: "(n + 2) * sizeof(float)".
  std::string text() const;

private:
  using Product = std::multiset<std::string>;

  void add(const Product &product, int64_t times);
  bool reaches(const Polynomial &other) const;
  std::string textOfTerms() const;
  /// In brackets if it has an operator.
  std::string textAsOperand() const;

  std::map<Product, int64_t> terms;
};

} // namespace tilecheck::frontend
