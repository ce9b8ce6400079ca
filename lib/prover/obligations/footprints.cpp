#include "footprints.h"

#include <algorithm>

namespace tilecheck::analysis::prover {

using namespace symbolic;

namespace {

constexpr size_t kMaxCombinations = 1 << 17;
constexpr uint64_t kMaxEvaluations = 100'000'000;

using Column = std::vector<uint64_t>;

template <class Compute>
void fill(Column &result, const Column &left, const Column &right, uint64_t mask, Compute compute) {
  for (size_t row = 0; row < result.size(); ++row) result[row] = compute(left[row], right[row]) & mask;
}

Column evaluate(const Term &term, TermMap<Column> &columns, size_t count) {
  Column result(count, term.value().value_or(0));
  if (term.value()) return result;
  const Column &first = columns[term[0]], &last = columns[term.operands().back()];
  const Op op = term.op();
  const unsigned width = term[0].width();
  const auto with = [&](auto compute) { fill(result, first, last, maskOf(term.width()), compute); };
  switch (op) {
  case Op::Select: {
    const Column &ifTrue = columns[term[1]];
    for (size_t row = 0; row < count; ++row) result[row] = first[row] != 0 ? ifTrue[row] : last[row];
    break;
  }
  case Op::SignExtend: with([&](uint64_t value, uint64_t) { return toSigned(value, width); }); break;
  case Op::ZeroExtend:
  case Op::Truncate:
  case Op::And: with(std::bit_and()); break;
  case Op::Add: with(std::plus()); break;
  case Op::Mul: with(std::multiplies()); break;
  default: with([&](uint64_t left, uint64_t right) { return fold(op, width, left, right); });
  }
  return result;
}

} // namespace

std::optional<Footprint> Footprints::enumerate(const Term &subject, const Term &guard, std::span<const Term> symbols,
                                               size_t count) {
  TermMap<Column> columns;
  size_t period = 1;
  for (const Term &symbol : symbols) {
    const Range range = proofContext.ranges(symbol);
    Column &column = columns[symbol] = Column(count);
    for (size_t row = 0, step = 0; row < count; row += period, step = step == range.span() ? 0 : step + 1)
      std::fill_n(&column[row], period, (range.low + step) & maskOf(symbol.width()));
    period *= range.span() + 1;
  }
  forEachSubterm(std::array{subject, guard, proofContext.rank}, [&](const Term &term) {
    evaluated += count;
    if (term.op() != Op::Symbol && evaluated <= kMaxEvaluations) columns[term] = evaluate(term, columns, count);
  });
  if (evaluated > kMaxEvaluations) return std::nullopt;

  const Column &values = columns[subject], &holds = columns[guard], &ranks = columns[proofContext.rank];
  std::vector<std::pair<int64_t, uint32_t>> taken;
  for (size_t row = 0; row < count; ++row)
    if (holds[row] != 0) taken.emplace_back(toSigned(values[row], subject.width()), ranks[row]);
  std::ranges::sort(taken);
  Footprint footprint;
  for (const auto &[value, rank] : taken) {
    if (footprint.points.empty() || footprint.points.back().value != value)
      footprint.points.push_back({value, rank, rank});
    footprint.points.back().lastThread = rank;
  }
  return footprint;
}

const Footprint *Footprints::of(const Term &subject, const TraceEvent &event) {
  const auto [cached, isNewEvent] = byEvent[subject].try_emplace(&event, nullptr);
  if (!isNewEvent) return cached->second;
  const std::vector<Term> symbols = symbolsOf(std::array{subject, proofContext.rank});
  size_t count = 1;
  for (const Term &symbol : symbols) {
    count *= std::min<uint64_t>(proofContext.ranges(symbol).span(), kMaxCombinations) + 1;
    if (count > kMaxCombinations) return nullptr;
  }
  Term guard = truth(true);
  for (const Term &conjunct : conjunctsOf(event.position.guard))
    if (std::ranges::all_of(symbolsOf(conjunct),
                            [&](const Term &one) { return std::ranges::find(symbols, one) != symbols.end(); }))
      guard = guard & conjunct;
  const auto [entry, isNew] = known[subject].try_emplace(guard);
  if (isNew) entry->second = enumerate(subject, guard, symbols, count);
  return cached->second = entry->second ? &*entry->second : nullptr;
}

Range Footprints::rangeOfOwnPart(const TraceEvent &access) {
  const Term &own = split(access.subject).own;
  const Footprint *footprint = of(own, access);
  return footprint && !footprint->points.empty()
             ? Range{footprint->points.front().value, footprint->points.back().value}
             : proofContext.ranges(own);
}

bool mayCollide(const Footprint &one, uint32_t oneBytes, const Footprint &other, uint32_t otherBytes,
                uint32_t groupSize, int64_t shift) {
  auto first = other.points.begin();
  for (const Footprint::Point &point : one.points) {
    const int64_t start = point.value + shift;
    while (first != other.points.end() && first->value + otherBytes <= start) ++first;
    for (auto near = first; near != other.points.end() && near->value < start + oneBytes; ++near)
      if (groupSize == 0 || std::min(point.firstThread, near->firstThread) / groupSize !=
                                std::max(point.lastThread, near->lastThread) / groupSize)
        return true;
  }
  return false;
}

} // namespace tilecheck::analysis::prover
