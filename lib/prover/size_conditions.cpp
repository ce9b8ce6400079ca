#include "size_conditions.h"

#include <fmt/format.h>

namespace tilecheck::analysis::prover {

using namespace symbolic;

namespace {

constexpr size_t kMaxSizes = 8;
constexpr int64_t kRoundSize = 4096;
/// A bound that is hard to show is left tighter, and the effort kept for the proof.
constexpr uint64_t kEffortPerProbe = 100'000, kEffortForProbes = 1'000'000;
/// Past the first, a bound only keeps arithmetic from wrapping around, and a round one will do.
constexpr int64_t kLargestExactBound = 1 << 16, kRoundBounds[] = {1 << 30, 1 << 24, 1 << 20};

/// The values that one size may take.
struct Size {
  std::string name;
  Term value;
  int64_t example = 0;
  std::optional<int64_t> least = example, most = example;
  int64_t multiple = 1;
  bool isPowerOfTwo = false;
  /// Another size that it must equal, or not exceed.
  std::string otherName;
  Term other;
  bool equalsOther = false;

  Term number(int64_t bits) const { return constant(value.width(), bits); }
  bool fits(int64_t bits) const { return toSigned(bits, value.width()) == bits; }

  std::vector<Condition> conditions() const {
    std::vector<Condition> all;
    const auto add = [&](std::string_view relation, const auto &operand, Term holds) {
      all.push_back({Condition::Kind::Launch, fmt::format("{} {} {}", name, relation, operand), std::move(holds)});
    };
    if (least && least == most) return add("==", *least, equal(value, number(*least))), all;
    if (multiple > 1) add("is a multiple of", multiple, equal(value & number(multiple - 1), 0));
    if (isPowerOfTwo) add("is a power of", "two", equal(value & (value + UINT64_MAX), 0));
    if (least) add(">=", *least, atMost(number(*least), value, true));
    if (most) add("<=", *most, atMost(value, number(*most), true));
    if (!other) return all;
    const Term bound = resize(other, value.width(), true);
    add(equalsOther ? "==" : "<=", otherName, equalsOther ? equal(value, bound) : atMost(value, bound, true));
    return all;
  }
};

bool isLost(const Term &value) {
  return std::ranges::any_of(symbolsOf(value), [](const Term &one) { return one.info().origin == Origin::Untracked; });
}

class SizeSearch {
public:
  SizeSearch(const Task &task, const OpenObligation &unproved, ProofContext &proofContext, bool isBroad)
      : task(task), unproved(unproved), proofContext(proofContext) {
    const std::vector<Term> involved = symbolsOf(unproved.fault);
    Evaluator exampleOf(task.hints.example.values);
    const auto add = [&](const std::string &name, const Term &value) {
      if (std::ranges::find_first_of(involved, symbolsOf(value)) != involved.end() && value.width() > 1 &&
          std::ranges::count(sizes, value, &Size::value) == 0)
        sizes.push_back({name, value, toSigned(exampleOf(value), value.width())});
    };
    for (const frontend::ArgumentField &field : task.site.arguments)
      if (field.kind == frontend::ArgumentField::Kind::Integer) add(field.name, field.value);
    for (size_t axis = 0; axis < 3; ++axis)
      if (task.site.grid[axis].op() == Op::Symbol || (isBroad && isLost(task.site.grid[axis])))
        add(fmt::format("gridDim.{}", "xyz"[axis]), task.site.grid[axis]);
    if (!isBroad || unproved.event->instruction->opcode != Opcode::Access) return;
    // A flag that happens to switch the access off should not take the place of a size that its address needs.
    const std::vector<Term> ofAddress = symbolsOf(unproved.event->subject);
    std::ranges::stable_partition(sizes, [&](const Size &size) {
      return std::ranges::find_first_of(ofAddress, symbolsOf(size.value)) == ofAddress.end();
    });
  }

  bool isLike(const SizeSearch &other) const {
    return std::ranges::equal(sizes, other.sizes, {}, &Size::value, &Size::value);
  }
  /// Whether `run` has left some size close to its example on both sides.
  bool isNarrow() const {
    return std::ranges::any_of(
        sizes, [](const Size &size) { return size.least > 1 && size.most && *size.most / 4 < *size.least; });
  }
  uint64_t effort() const { return probes.spentEffort(); }

  std::vector<Condition> run() {
    if (sizes.empty() || sizes.size() > kMaxSizes || (!isStart() && !startsFromRoundSizes())) return {};
    // Sizes that do not matter go first, as each may make room for a bound on another.
    for (Size &size : sizes) attempt(size, [&] { size.least = size.most = std::nullopt; });
    for (Size &size : sizes)
      if (size.least && !widen(size)) return {};
    if (!keepsWorking(*unproved.event) || (unproved.other != nullptr && !keepsWorking(*unproved.other))) return {};
    std::vector<Condition> all;
    for (Size &size : sizes) {
      // To its caller, an unsigned size that is negative here is a large one.
      const bool isUnsigned =
          std::ranges::none_of(symbolsOf(size.value), [](const Term &one) { return one.info().isSigned; });
      if (isUnsigned && size.least && !size.most) size.most = int64_t(maskOf(size.value.width() - 1));
      std::ranges::move(size.conditions(), std::back_inserter(all));
    }
    return all;
  }

private:
  std::vector<Term> limits() const {
    std::vector<Term> all;
    for (const Size &size : sizes)
      for (const Condition &condition : size.conditions()) all.push_back(condition.holds);
    return all;
  }

  Solution::Answer ask() {
    std::vector<Term> question = limits();
    question.insert(question.end(), unproved.fault.begin(), unproved.fault.end());
    return proofContext.solve(question, probes).answer;
  }

  bool suffices() { return ask() == Solution::Answer::Unsatisfiable; }

  bool isStart() { return suffices() && proofContext.solve(limits()).exists(); }

  /// A small example may leave the last block ragged, where larger sizes fill it.
  bool startsFromRoundSizes() {
    for (Size &size : sizes)
      if (size.fits(kRoundSize)) size.least = size.most = size.example = kRoundSize;
    return unproved.event->instruction->opcode == Opcode::Barrier && isStart();
  }

  /// Keeps the change if the conditions still suffice.
  template <class Change> bool attempt(Size &size, Change change) {
    const Size before = size;
    change();
    if (suffices()) return true;
    size = before;
    return false;
  }

  Solution::Answer askAt(Size &size, int64_t value) {
    const Size before = size;
    size.least = size.most = value;
    const Solution::Answer answer = size.fits(value) ? ask() : Solution::Answer::Satisfiable;
    size = before;
    return answer;
  }

  bool worksAt(Size &size, int64_t value) { return askAt(size, value) == Solution::Answer::Unsatisfiable; }

  /// Where the size may be as large as another, or must be, whatever that one is.
  bool relate(Size &size, bool mustEqual) {
    for (Size &other : sizes) {
      if (&other == &size || other.example != size.example || other.least != other.example ||
          other.most != other.example || !other.fits(2 * size.example))
        continue;
      other.most = 2 * size.example;
      const bool isRelated = attempt(size, [&] {
        size.most.reset();
        if (mustEqual) size.least.reset();
        size.otherName = other.name, size.other = other.value, size.equalsOther = mustEqual;
      });
      other.most = other.example;
      if (isRelated) return true;
    }
    if (!mustEqual || task.site.block[0].value() || size.example != task.hints.example.shape.block.x) return false;
    return attempt(size, [&] {
      size.least = size.most = std::nullopt;
      size.otherName = "blockDim.x", size.other = task.site.block[0], size.equalsOther = true;
    });
  }

  void findDivisor(Size &size, int64_t least, int64_t most) {
    const auto within = [&] { size.least = least, size.most = most; };
    for (int64_t multiple = 2; multiple < least && size.example % multiple == 0; multiple *= 2)
      if (attempt(size, [&] { within(), size.multiple = multiple; })) return;
    const bool areOthersFine = size.example >= 8 && worksAt(size, size.example / 4) &&
                               !(worksAt(size, 3 * size.example) && worksAt(size, size.example / 4 * 3));
    if (areOthersFine && std::has_single_bit(uint64_t(size.example)))
      attempt(size, [&] { within(), size.isPowerOfTwo = true; });
    else if (std::has_single_bit(uint64_t(least)))
      attempt(size, [&] { within(), size.multiple = least; });
  }

  void raise(Size &size) {
    if (attempt(size, [&] { size.most.reset(); })) return;
    const auto raiseTo = [&](int64_t most) { return size.fits(most) && attempt(size, [&] { size.most = most; }); };
    int64_t tooHigh = std::max<int64_t>(2 * *size.most, 2);
    while (tooHigh <= kLargestExactBound && raiseTo(tooHigh)) tooHigh *= 2;
    if (tooHigh > kLargestExactBound) {
      std::ignore = std::ranges::any_of(kRoundBounds, [&](int64_t most) { return most > *size.most && raiseTo(most); });
      return;
    }
    while (!size.isPowerOfTwo && tooHigh - *size.most > size.multiple) {
      const int64_t middle =
          *size.most + std::max<int64_t>((tooHigh - *size.most) / 2 / size.multiple, 1) * size.multiple;
      if (!raiseTo(middle)) tooHigh = middle;
    }
  }

  void lower(Size &size) {
    const auto lowerTo = [&](int64_t least) { return attempt(size, [&] { size.least = least; }); };
    if (attempt(size, [&] { size.least.reset(); }) || *size.least <= 0 || lowerTo(0) || lowerTo(1)) return;
    for (int64_t tooLow = 1; *size.least - tooLow > 1;)
      if (const int64_t middle = (*size.least + tooLow) / 2; !lowerTo(middle)) tooLow = middle;
  }

  /// False if the size stays at its made-up value only because the solver can show nothing of others.
  bool widen(Size &size) {
    const int64_t example = size.example;
    const Solution::Answer above = askAt(size, example + 1);
    if (above != Solution::Answer::Unsatisfiable) {
      const bool worksBelow = worksAt(size, example - 1);
      if (example > 1 && worksAt(size, 2 * example))
        findDivisor(size, example, 2 * example);
      else if (example > 3 && !worksBelow && worksAt(size, example / 2))
        findDivisor(size, example / 2, example);
      else if (relate(size, !worksBelow) && size.equalsOther)
        return true;
    } else if (example > 3 && !worksAt(size, example + example / 2) && worksAt(size, 2 * example)) {
      // The kernel rounds it down.
      findDivisor(size, example, 2 * example);
    }
    if (size.most && (above == Solution::Answer::Unsatisfiable || size.most != size.least)) raise(size);
    lower(size);
    return !size.least || size.least != size.most ||
           (above == Solution::Answer::Satisfiable && !worksAt(size, example - 1) && !worksAt(size, 2 * example));
  }

  /// A loop whose trips the threads share out does its work with one trip in each, except where the trips race.
  bool keepsWorking(const TraceEvent &event) {
    const std::vector<Term> guard = conjunctsOf(event.position.guard), conditions = limits();
    const auto canHold = [&](const Term &more, bool isLimited) {
      std::vector<Term> question = guard;
      question.push_back(more);
      if (isLimited) question.insert(question.end(), conditions.begin(), conditions.end());
      return proofContext.solve(question);
    };
    if (!canHold(truth(true), true).exists()) return false;
    return std::ranges::all_of(symbolsOf(guard), [&](const Term &trip) {
      if (trip.width() != 32 || !proofContext.dependsOn({&trip, 1}, Source::Trip)) return true;
      if (unproved.other == nullptr && proofContext.scopeOf(trip) == Scope::Thread) return true;
      return canHold(~equal(trip, 0), true).exists() || canHold(~equal(trip, 0), false).isImpossible();
    });
  }

  const Task &task;
  const OpenObligation &unproved;
  ProofContext &proofContext;
  Solver probes{kEffortPerProbe, kEffortForProbes};
  std::vector<Size> sizes;
};

} // namespace

std::vector<Condition> inferSizeConditions(const Task &task, const OpenObligation &unproved,
                                           ProofContext &proofContext) {
  SizeSearch search(task, unproved, proofContext, false), broad(task, unproved, proofContext, true);
  std::vector<Condition> conditions = search.run();
  if ((conditions.empty() || search.isNarrow()) && unproved.answer.exists() && !broad.isLike(search))
    if (std::vector<Condition> others = broad.run(); !others.empty() && !broad.isNarrow())
      conditions = std::move(others);
  task.solver->spend(search.effort() + broad.effort());
  return conditions;
}

} // namespace tilecheck::analysis::prover
