#include "guard.h"

#include "tilecheck/symbolic/build.h"

#include <algorithm>
#include <bitset>

namespace tilecheck::analysis::prover {

using namespace symbolic;

namespace {

/// Recognises a truth value that holds by its logic alone.
class TruthTable {
public:
  bool isAlwaysTrue(const Term &truth) { return rowsOf(truth).all() && atoms <= kMaxAtoms; }

private:
  static constexpr unsigned kMaxAtoms = 10;
  using Rows = std::bitset<1 << kMaxAtoms>;

  Rows rowsOf(const Term &truth) {
    if (truth.value() || atoms > kMaxAtoms) return truth.is(1) ? ~Rows() : Rows();
    if (const auto found = known.find(truth); found != known.end()) return found->second;
    Rows rows;
    if (truth.op() == Op::And || truth.op() == Op::Or || truth.op() == Op::Xor) {
      const Rows left = rowsOf(truth[0]), right = rowsOf(truth[1]);
      rows = truth.op() == Op::And ? left & right : truth.op() == Op::Or ? left | right : left ^ right;
    } else {
      for (size_t row = 0; row < rows.size(); ++row) rows[row] = (row >> atoms & 1) != 0;
      ++atoms;
    }
    return known[truth] = rows;
  }

  TermMap<Rows> known;
  unsigned atoms = 0;
};

/// Replaces two guards that differ just in the sense of their last test by one without it.
bool rejoinTwo(std::vector<Guard> &guards) {
  for (size_t later = guards.size(); later-- > 1;) {
    for (size_t earlier = later; earlier-- > 0;) {
      Guard &one = guards[earlier];
      const Guard &other = guards[later];
      if (one.empty() || one.size() != other.size() || one.back() != ~other.back() ||
          !std::equal(one.begin(), one.end() - 1, other.begin()))
        continue;
      one.pop_back();
      guards.erase(guards.begin() + ptrdiff_t(later));
      return true;
    }
  }
  return false;
}

} // namespace

size_t commonLength(std::span<const Guard> guards) {
  size_t length = guards.front().size();
  for (const Guard &guard : guards)
    length = std::min<size_t>(length, std::ranges::mismatch(guard, guards.front()).in1 - guard.begin());
  return length;
}

Guard eitherOf(std::vector<Guard> guards) {
  while (rejoinTwo(guards)) {
  }
  if (guards.size() == 1) return std::move(guards.front());
  const size_t length = commonLength(guards);
  Term rest = truth(false);
  for (const Guard &guard : guards) rest = rest | allOf(std::span(guard).subspan(length));
  Guard either(guards.front().begin(), guards.front().begin() + ptrdiff_t(length));
  if (!TruthTable().isAlwaysTrue(rest)) either.push_back(rest);
  return either;
}

} // namespace tilecheck::analysis::prover
