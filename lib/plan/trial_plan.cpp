#include "blocks.h"
#include "certainty.h"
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
/// A bound up to the first says what callers pass. One up to the second may only rule out nonsense, and one past that
/// only keeps a product from overflowing.
constexpr uint64_t kLargestBoundedInput = 1 << 16, kLargestStatedBound = 1 << 28;
// Powers of two first, since kernels often need them without saying so.
constexpr uint64_t kBlockLengths[] = {256, 128, 64, 32, 16, 8, 512, 1024, 1};
constexpr uint64_t kGridLengths[] = {4, 2, 1};
constexpr uint64_t kProblemSizes[] = {256, 1024, 4096, 64, 16384, 1 << 20};
constexpr uint64_t kRaggedSizes[] = {300, 1100, 4200, 100};
constexpr uint64_t kOtherSizes[] = {64, 32, 128, 16, 8, 256, 4, 2, 1, 1024, 96, 512, 4096, 0};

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
      if (plan.inputs.bounded.contains(symbol)) addWith(equal(symbol, largestValueOf(symbol)));
    if (roundsGridUp()) add(complete(launches, kRaggedSizes));
    if (site.isVisible) searchPastLimits(usual);
    if (plan.trials.empty()) plan.problem = "its launch is too far over the limits to be tried";
    return std::move(plan);
  }

  uint64_t effort() const { return solver.spentEffort(); }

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
      const std::vector<Term> others = symbolsOf(related);
      if (!std::ranges::all_of(others, isFollowed)) continue;
      plan.inputs.free.insert(symbol);
      const bool mayBeRefused =
          std::ranges::any_of(others, [](const Term &other) { return other.info().origin == Origin::Refused; });
      if (related.empty() || symbol.width() < 32 ||
          launches.probe(exceeds(symbol, kLargestStatedBound)) != Answer::Unsatisfiable)
        continue;
      if (mayBeRefused || launches.probe(exceeds(symbol, kLargestBoundedInput)) != Answer::Unsatisfiable) {
        looselyBounded.insert(symbol);
        continue;
      }
      plan.inputs.bounded.insert(symbol);
      if (symbol.info().isSigned &&
          launches.probe(less(symbol, constant(symbol.width(), 0), true)) == Answer::Unsatisfiable)
        plan.inputs.boundedBelow.insert(symbol);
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
    for (const Term &length : site.cluster) search.wish(equal(length, 1));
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

  void checkLimits(const ValueSearch &launch) {
    Certainty certainty(launch.values(), plan.inputs);
    // A size that is constant in one arm of a branch is certain, even where `fits` is just the branch's condition.
    const auto isCertain = [&](const Term &fits, bool isSizeMadeUp) {
      return launch.valueOf(fits) != 0 || !isSizeMadeUp || !certainty.isMadeUp(fits) ||
             launches.probe(fits) == Answer::Unsatisfiable;
    };
    if (!plan.findings.empty() || isUnsure) return;
    const bool areBytesMadeUp = certainty.isMadeUp(site.dynamicBytes) || certainty.isMadeUp(limits.allowedBytes);
    if (auto finding = limits.check(launch, isCertain(limits.fitsBlock, certainty.isMadeUp(site.block)),
                                    isCertain(limits.fitsGrid, certainty.isMadeUp(site.grid)),
                                    isCertain(limits.fitsBytes, areBytesMadeUp))) {
      if (const std::string chosen = describeChoices(site, launch.values()); site.isVisible && !chosen.empty())
        finding->message += ", with " + chosen;
      plan.findings.push_back(std::move(*finding));
    }
  }

  /// Whether a branch of the host picks the size that this limit is about.
  bool isChosen(const Term &fits) const {
    return (fits == limits.fitsBlock && hasChoice(site.block)) || (fits == limits.fitsGrid && hasChoice(site.grid)) ||
           (fits == limits.fitsBytes && hasChoice({&site.dynamicBytes, 1}));
  }

  /// A size that nothing bounds is taken to be one that CUDA accepts. One that is bounded must fit throughout, and for
  /// one that is lost or only loosely bounded, fitting is a condition.
  void searchPastLimits(const ValueSearch &usual) {
    for (const Term &fits : {limits.fitsBlock, limits.fitsBytes, limits.fitsGrid}) {
      const std::vector<Term> involved = symbolsOf(fits);
      const auto isLost = [](const Term &one) { return one.info().origin != Origin::Input && !one.info().typical; };
      const auto isStated = [&](const Term &one) {
        return one.width() == 1 || one.info().typical || plan.inputs.bounded.contains(one);
      };
      const bool hasLost = fits != limits.fitsGrid && std::ranges::any_of(involved, isLost);
      const bool isLoose = std::ranges::any_of(involved, [&](const Term &one) { return looselyBounded.contains(one); });
      if (!plan.findings.empty() ||
          (!hasLost && !isLoose && !isChosen(fits) && std::ranges::none_of(involved, isStated)))
        continue;
      ValueSearch past = launches;
      for (const Term &symbol : involved)
        if (const auto typical = symbol.info().typical) past.wish(equal(symbol, *typical));
      const Answer answer = past.require(~fits);
      if (answer == Answer::Unsatisfiable) continue;
      for (const Term &symbol : involved)
        if (symbol.width() >= 32) past.wish(within(symbol, 1, kLargestBoundedInput));
      if (answer == Answer::Satisfiable) checkLimits(complete(std::move(past), kProblemSizes));
      if (plan.findings.empty() && (isLoose || hasLost || (fits != limits.fitsGrid && answer == Answer::Undecided)))
        plan.assumptions.push_back(limits.describe(fits, usual));
    }
    if (limits.mayLackOptIn(usual))
      plan.assumptions.emplace_back("the kernel has opted in to its dynamic shared memory");
  }

  void add(const ValueSearch &launch) {
    checkLimits(launch);
    std::optional<TrialLaunch> trial = trialOf(site, plan.inputs, launch.values());
    if (!trial || plan.trials.size() >= kMaxTrials) return;
    std::vector<uint64_t> bits(trial->arguments.size());
    std::ranges::transform(trial->arguments, bits.begin(), &TrialArgument::bits);
    trial->isUnsure = isUnsure;
    if (tried.emplace(trial->shape, bits).second) plan.trials.push_back(std::move(*trial));
  }

  const LaunchSite &site;
  const KernelTraits &kernel;
  const LaunchLimits limits;
  const std::vector<Term> conditions;
  /// The symbols of the site's values, and the truth values that choose among them.
  std::vector<Term> symbols, choices;
  TermSet looselyBounded;
  Solver solver{kEffortPerQuestion, kEffortPerSite};
  /// Requires just what every launch from the site meets.
  ValueSearch launches{solver};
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

} // namespace tilecheck::analysis
