#include "launch_limits.h"

#include "tilecheck/symbolic/build.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <numeric>
#include <set>

namespace tilecheck::analysis {

using namespace symbolic;
using frontend::ArgumentField;
using frontend::LaunchSite;

namespace {

using Answer = Solution::Answer;

constexpr uint64_t kEffortPerQuestion = 200'000, kEffortPerSite = 1'500'000;
constexpr size_t kMaxTrials = 6, kMaxChoices = 6;
/// An input that the host lets grow past this counts as unbounded.
constexpr uint64_t kLargestBoundedInput = 1 << 16;
/// The largest launch that the executor takes.
constexpr uint64_t kMaxTrialThreads = 4096, kMaxTrialBytes = 16 << 20;
/// A grid up to this size is tried whole.
constexpr uint64_t kSmallGrid = 4;

// Powers of two first, since kernels often need them without saying so.
constexpr uint64_t kBlockLengths[] = {256, 128, 64, 32, 16, 8, 512, 1024, 1};
constexpr uint64_t kGridLengths[] = {4, 2, 1};
constexpr uint64_t kProblemSizes[] = {256, 1024, 4096, 64, 16384, 1 << 20};
constexpr uint64_t kRaggedSizes[] = {300, 1100, 4200, 100};
constexpr uint64_t kOtherSizes[] = {64, 32, 128, 16, 8, 256, 4, 2, 1, 1024, 0};

/// A block that the kernel's tiles have room for.
Dim3 blockSuiting(const KernelTraits &kernel) {
  const uint64_t most = std::min(kernel.maxThreads.value_or(kMaxBlockThreads), kMaxBlockThreads);
  if (!kernel.readsThreadIndex[1] && !kernel.readsThreadIndex[2]) {
    uint64_t threads = kernel.maxThreads ? most : 256;
    for (const std::vector<uint64_t> &shape : kernel.tileShapes) {
      const uint64_t elements = std::reduce(shape.begin(), shape.end(), uint64_t{1}, std::multiplies());
      // A smaller array holds a value for each warp, or a table.
      if (!kernel.maxThreads && elements > kWarpSize) threads = std::min(threads, std::bit_floor(elements));
    }
    return {uint32_t(threads)};
  }
  const size_t rank = kernel.readsThreadIndex[2] ? 3 : 2;
  uint64_t side = 0;
  for (const std::vector<uint64_t> &shape : kernel.tileShapes) {
    if (shape.size() < rank) continue;
    const uint64_t shortest = std::bit_floor(*std::min_element(shape.end() - ptrdiff_t(rank), shape.end()));
    side = std::min(side == 0 ? kWarpSize : side, shortest);
  }
  // Where a square block does not make up its bounds, a kernel mostly counts warps in y.
  if (rank == 2 && kernel.maxThreads && most % kWarpSize == 0 && side * side != most)
    return {kWarpSize, uint32_t(most / kWarpSize)};
  // So short a side is a count of stages or of columns, and not of threads.
  if (side < (rank == 3 ? 1 : 4)) side = rank == 3 ? 4 : 16;
  const uint64_t x = std::min(side, most), y = std::min(side, most / x);
  return {uint32_t(x), uint32_t(y), uint32_t(rank == 3 ? std::min(side, most / x / y) : 1)};
}

std::vector<uint64_t> blocksToRun(Dim3 grid) {
  const uint64_t count = grid.volume();
  std::set<uint64_t> ranks{0, count - 1};
  if (count <= kSmallGrid) {
    for (uint64_t rank = 1; rank < count; ++rank) ranks.insert(rank);
  } else {
    ranks.insert((uint64_t{grid.z / 2} * grid.y + grid.y / 2) * grid.x + grid.x / 2);
    // A block off the diagonal, or else the second.
    ranks.insert(grid.x < count && grid.x > 1 ? grid.x - 1 : 1);
  }
  return {ranks.begin(), ranks.end()};
}

/// Judges which values of one launch the program really has.
class Certainty {
public:
  Certainty(const ValueSearch &launch, const TermSet &freeInputs, const TermSet &boundedInputs)
      : valueOf(launch.values()), freeInputs(freeInputs), boundedInputs(boundedInputs) {}

  bool isMadeUp(const Term &term) {
    const auto found = known.find(term);
    return found != known.end() ? found->second : known[term] = judge(term);
  }
  bool isMadeUp(const frontend::SymbolicDim3 &extent) {
    return isMadeUp(extent[0]) || isMadeUp(extent[1]) || isMadeUp(extent[2]);
  }

private:
  bool judge(const Term &term) {
    if (term.op() == Op::Symbol)
      return term.info().typical != valueOf(term) && !boundedInputs.contains(term) &&
             (term.width() != 1 || !freeInputs.contains(term));
    if (term.op() == Op::Select) {
      // Some input takes the program down either arm.
      const bool isUsersChoice =
          std::ranges::all_of(symbolsOf(term[0]), [&](const Term &symbol) { return freeInputs.contains(symbol); });
      return (!isUsersChoice && isMadeUp(term[0])) || isMadeUp(term[valueOf(term[0]) != 0 ? 1 : 2]);
    }
    if (term.width() == 1 && (term.op() == Op::And || term.op() == Op::Or)) {
      const uint64_t decisive = term.op() == Op::Or ? 1 : 0;
      for (const Term &operand : term.operands())
        if (valueOf(operand) == decisive && !isMadeUp(operand)) return false;
    }
    return std::ranges::any_of(term.operands(), [&](const Term &operand) { return isMadeUp(operand); });
  }

  Evaluator valueOf;
  const TermSet &freeInputs, &boundedInputs;
  TermMap<bool> known;
};

class Planner {
public:
  Planner(const LaunchSite &site, const KernelTraits &kernel, const Arch &arch)
      : site(site), kernel(kernel), limits(site, kernel, arch), conditions(conjunctsOf(site.conditions)) {
    std::vector<Term> values = site.values();
    std::erase(values, site.optInBytes);
    values.push_back(site.dynamicBytes);
    values.push_back(limits.allowedBytes);
    symbols = symbolsOf(values);
    forEachSubterm(values, [&](const Term &part) {
      if (part.op() == Op::Select && choices.size() < kMaxChoices &&
          std::ranges::find(choices, part[0]) == choices.end())
        choices.push_back(part[0]);
      if (part.op() == Op::Symbol && part.width() == 1 && choices.size() < kMaxChoices) choices.push_back(part);
    });
  }

  TrialPlan make() {
    if (!meet(conditions)) return std::move(plan);
    classifyInputs();
    // CUDA refuses an empty launch.
    if (const Answer answer = launches.require(limits.isNotEmpty); answer != Answer::Satisfiable) {
      plan.isUndecided = answer == Answer::Undecided;
      if (plan.isUndecided) plan.problem = "no values were found that meet the conditions of its launch";
      return std::move(plan);
    }

    const ValueSearch usual = complete(launches, kProblemSizes);
    add(usual);
    for (const Term &choice : choices) addWith(usual.valueOf(choice) != 0 ? ~choice : choice);
    for (const Term &symbol : symbols)
      if (boundedInputs.contains(symbol)) addWith(equal(symbol, largestValueOf(symbol)));
    if (roundsGridUp()) add(complete(launches, kRaggedSizes));
    if (site.isVisible && plan.findings.empty()) plan.assumptions = limits.assumptions(launches, usual);
    if (plan.trials.empty()) plan.problem = "its launch is too far over the limits to be tried";
    return std::move(plan);
  }

  uint64_t effort() const { return solver.spentEffort(); }

  std::optional<TrialLaunch> replay(std::span<const Term> goals, Dim3 blockIndex) {
    if (!meet(conditions)) return std::nullopt;
    classifyInputs();
    if (!launches.wish(limits.isNotEmpty) ||
        !std::ranges::all_of(goals, [&](const Term &goal) { return launches.wish(goal); }))
      return std::nullopt;
    const uint32_t index[] = {blockIndex.x, blockIndex.y, blockIndex.z};
    for (size_t axis = 0; axis < 3; ++axis)
      if (!launches.wish(less(constant(32, index[axis]), site.grid[axis]))) return std::nullopt;
    add(complete(launches, kProblemSizes));
    if (plan.trials.empty()) return std::nullopt;
    TrialLaunch &trial = plan.trials.front();
    trial.blocks = {(uint64_t{blockIndex.z} * trial.shape.grid.y + blockIndex.y) * trial.shape.grid.x + blockIndex.x};
    return std::move(trial);
  }

private:
  /// False if they cannot be met. After one that the solver cannot decide, it is not asked about the rest.
  bool meet(std::span<const Term> truths) {
    for (const Term &condition : truths) {
      const Answer answer = launches.require(condition, !isUnsure);
      if (answer == Answer::Unsatisfiable) return false;
      if (answer == Answer::Satisfiable) plan.conditions.push_back(condition);
      isUnsure |= answer == Answer::Undecided;
    }
    return true;
  }

  void classifyInputs() {
    if (isUnsure) return;
    for (const Term &symbol : symbols) {
      if (symbol.info().origin != Origin::Input) continue;
      const std::vector<Term> related = relatedTo({&symbol, 1}, conditions);
      const auto isFollowed = [](const Term &other) {
        return other.info().origin == Origin::Input || other.info().typical;
      };
      if (!std::ranges::all_of(symbolsOf(related), isFollowed)) continue;
      freeInputs.insert(symbol);
      if (!related.empty() && symbol.width() >= 32 &&
          launches.probe(exceeds(symbol, kLargestBoundedInput)) == Answer::Unsatisfiable)
        boundedInputs.insert(symbol);
    }
  }

  static Term exceeds(const Term &symbol, uint64_t value) {
    return less(constant(symbol.width(), value), symbol, symbol.info().isSigned);
  }

  uint64_t largestValueOf(const Term &symbol) const {
    uint64_t low = 0, high = kLargestBoundedInput;
    while (low < high) {
      const uint64_t middle = (low + high) / 2;
      if (launches.probe(exceeds(symbol, middle)) == Answer::Satisfiable)
        low = middle + 1;
      else
        high = middle;
    }
    return low;
  }

  /// Whether the last block may have fewer elements than threads.
  bool roundsGridUp() const {
    bool rounds = false;
    forEachSubterm(site.grid, [&](const Term &part) {
      rounds |= (part.op() == Op::SDiv || part.op() == Op::UDiv) && part[0].op() == Op::Add;
    });
    return rounds;
  }

  void chooseShape(ValueSearch &search) const {
    const Dim3 suited = blockSuiting(kernel);
    const uint64_t block[] = {suited.x, suited.y, suited.z};
    for (size_t axis = 0; axis < 3; ++axis)
      if (!search.wish(equal(site.block[axis], block[axis]))) search.wishOneOf(site.block[axis], kBlockLengths);
    for (size_t axis = 0; axis < 3; ++axis) {
      if (site.grid[axis].op() != Op::Symbol)
        search.wish(within(site.grid[axis], 2, kMaxGrid.y));
      else if (!kernel.readsBlockIndex[axis])
        search.wish(equal(site.grid[axis], 1));
      search.wishOneOf(site.grid[axis],
                       site.grid[axis].op() == Op::Symbol ? kGridLengths : std::span<const uint64_t>());
    }
    const Term &bytes = site.dynamicBytes;
    if ((bytes.operands().size() == 1 ? bytes[0] : bytes).op() == Op::Symbol)
      search.wish(
          equal(bytes, kernel.usesDynamicShared
                           ? kDefaultSharedBytes - std::min<uint64_t>(kDefaultSharedBytes, kernel.staticSharedBytes)
                           : 0));
  }

  /// Gives every symbol that is still free a value that an ordinary run might have.
  ValueSearch complete(ValueSearch search, std::span<const uint64_t> problemSizes) const {
    std::vector<Term> all = symbolsOf(relatedTo(symbols, conditions));
    all.insert(all.begin(), symbols.begin(), symbols.end());
    for (const Term &symbol : all)
      if (const auto typical = symbol.info().typical) search.wish(equal(symbol, *typical));
    for (const Term &limit : {limits.fitsBlock, limits.fitsBytes, limits.fitsGrid}) search.wish(limit);
    chooseShape(search);
    for (const ArgumentField &field : site.arguments)
      if (field.kind == ArgumentField::Kind::Float && field.value.op() == Op::Symbol)
        search.wish(
            equal(field.value, field.bytes == 4 ? std::bit_cast<uint32_t>(1.0F) : std::bit_cast<uint64_t>(1.0)));
    const std::vector<Term> inGrid = symbolsOf(site.grid);
    for (const Term &symbol : symbols) {
      const bool sizesProblem = std::ranges::find(inGrid, symbol) != inGrid.end();
      if (!sizesProblem || !search.wishOneOf(symbol, problemSizes)) search.wishOneOf(symbol, kOtherSizes);
    }
    return search;
  }

  void addWith(const Term &goal) {
    if (ValueSearch search = launches; search.wish(goal)) add(complete(std::move(search), kProblemSizes));
  }

  void checkLimits(const ValueSearch &launch, Certainty &certainty) {
    const auto isCertain = [&](const Term &fits) {
      return launch.valueOf(fits) != 0 || !certainty.isMadeUp(fits) || launches.probe(fits) == Answer::Unsatisfiable;
    };
    if (!plan.findings.empty() || isUnsure) return;
    if (auto finding = limits.check(launch, isCertain(limits.fitsBlock), isCertain(limits.fitsGrid),
                                    isCertain(limits.fitsBytes))) {
      if (const std::string chosen = describeChoices(launch); site.isVisible && !chosen.empty())
        finding->message += ", with " + chosen;
      plan.findings.push_back(std::move(*finding));
    }
  }

  std::string describeChoices(const ValueSearch &launch) const {
    std::vector<std::string> parts;
    for (const Term &symbol : symbols) {
      const bool isFloat = std::ranges::any_of(site.arguments, [&](const ArgumentField &field) {
        return field.kind == ArgumentField::Kind::Float && field.value == symbol;
      });
      if (symbol.info().typical != launch.valueOf(symbol) && !isFloat)
        parts.push_back(fmt::format("{} = {}", symbol.info().name, describeValue(symbol, launch.valueOf(symbol))));
    }
    return fmt::to_string(fmt::join(parts, ", "));
  }

  void add(const ValueSearch &launch) {
    Certainty certainty(launch, freeInputs, boundedInputs);
    checkLimits(launch, certainty);
    TrialLaunch trial{.shape = {valueOf(launch, site.grid), valueOf(launch, site.block),
                                launch.valueOf(site.dynamicBytes), valueOf(launch, site.cluster)},
                      .isGridMadeUp = certainty.isMadeUp(site.grid),
                      .isBlockMadeUp = certainty.isMadeUp(site.block),
                      .areDynamicBytesMadeUp = certainty.isMadeUp(site.dynamicBytes),
                      .isUnsure = isUnsure,
                      .choices = describeChoices(launch)};
    std::vector<uint64_t> bits;
    for (const ArgumentField &field : site.arguments) {
      bits.push_back(launch.valueOf(field.value));
      trial.arguments.push_back({field.name, field.kind, field.parameter, field.offset, field.bytes, bits.back(),
                                 certainty.isMadeUp(field.value)});
    }
    const Dim3 block = trial.shape.block;
    if (std::max({block.x, block.y, block.z}) > kMaxTrialThreads || block.volume() > kMaxTrialThreads) return;
    if (trial.shape.dynamicSharedBytes > kMaxTrialBytes || plan.trials.size() >= kMaxTrials ||
        !tried.emplace(trial.shape, bits).second)
      return;
    trial.blocks = blocksToRun(trial.shape.grid);
    plan.trials.push_back(std::move(trial));
  }

  const LaunchSite &site;
  const KernelTraits &kernel;
  const LaunchLimits limits;
  const std::vector<Term> conditions;
  /// The symbols of the site's values, and the truth values that choose among them.
  std::vector<Term> symbols, choices;
  Solver solver{kEffortPerQuestion, kEffortPerSite};
  /// Requires just what every launch from the site meets.
  ValueSearch launches{solver};
  /// The inputs that nothing untracked constrains, and those of them that the host keeps small.
  TermSet freeInputs, boundedInputs;
  std::set<std::pair<LaunchShape, std::vector<uint64_t>>> tried;
  bool isUnsure = false;
  TrialPlan plan;
};

} // namespace

TrialPlan planTrials(const LaunchSite &site, const KernelTraits &kernel, const Arch &arch) {
  Planner planner(site, kernel, arch);
  TrialPlan plan = planner.make();
  plan.effort = planner.effort();
  return plan;
}

std::optional<TrialLaunch> planReplay(const LaunchSite &site, const KernelTraits &kernel, const Arch &arch,
                                      std::span<const Term> goals, Dim3 blockIndex) {
  return Planner(site, kernel, arch).replay(goals, blockIndex);
}

} // namespace tilecheck::analysis
