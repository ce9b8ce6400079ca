#include "certainty.h"

#include "tilecheck/symbolic/build.h"

#include <fmt/ranges.h>

namespace tilecheck::analysis {

using namespace symbolic;
using frontend::ArgumentField;

namespace {

/// The largest launch that the executor takes.
constexpr uint64_t kMaxTrialThreads = 4096, kMaxTrialBytes = 16 << 20;
/// A grid up to this size is tried whole.
constexpr uint64_t kSmallGrid = 4;
constexpr size_t kMaxDescribedChoices = 12;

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

} // namespace

bool Certainty::isMadeUp(const Term &term) {
  const auto found = known.find(term);
  return found != known.end() ? found->second : known[term] = judge(term);
}

bool Certainty::judge(const Term &term) {
  if (term.op() == Op::Symbol) {
    if (term.info().typical == valueOf(term) || (term.width() == 1 && inputs.free.contains(term))) return false;
    // `assert(n <= 64)` does not mean that anyone passes -3, or 0.
    return !inputs.boundedBelow.contains(term) &&
           (!inputs.bounded.contains(term) || toSigned(valueOf(term), term.width()) < 1);
  }
  if (term.op() == Op::Select) {
    // Some input takes the program down either arm.
    const bool isUsersChoice =
        std::ranges::all_of(symbolsOf(term[0]), [&](const Term &symbol) { return inputs.free.contains(symbol); });
    return (!isUsersChoice && isMadeUp(term[0])) || isMadeUp(term[valueOf(term[0]) != 0 ? 1 : 2]);
  }
  if (term.width() == 1 && (term.op() == Op::And || term.op() == Op::Or)) {
    const uint64_t decisive = term.op() == Op::Or ? 1 : 0;
    for (const Term &operand : term.operands())
      if (valueOf(operand) == decisive && !isMadeUp(operand)) return false;
  }
  return std::ranges::any_of(term.operands(), [&](const Term &operand) { return isMadeUp(operand); });
}

std::string describeChoices(const frontend::LaunchSite &site, const Assignment &values) {
  std::vector<Term> shown = site.values();
  std::erase(shown, site.optInBytes);
  shown.push_back(site.dynamicBytes);
  for (const ArgumentField &field : site.arguments)
    if (field.kind != ArgumentField::Kind::Integer && field.value.op() == Op::Symbol) std::erase(shown, field.value);
  Evaluator valueOf(values);
  std::vector<std::string> parts;
  for (const Term &symbol : symbolsOf(shown))
    if (symbol.info().typical != valueOf(symbol))
      parts.push_back(fmt::format("{} = {}", symbol.info().name, describeValue(symbol, valueOf(symbol))));
  if (parts.size() > kMaxDescribedChoices) parts.resize(kMaxDescribedChoices), parts.back() = "...";
  return fmt::to_string(fmt::join(parts, ", "));
}

std::optional<TrialLaunch> trialOf(const frontend::LaunchSite &site, const Inputs &inputs, Assignment values) {
  Certainty certainty(values, inputs);
  Evaluator valueOf(values);
  const auto extentOf = [&](const frontend::SymbolicDim3 &extent) {
    return Dim3{uint32_t(valueOf(extent[0])), uint32_t(valueOf(extent[1])), uint32_t(valueOf(extent[2]))};
  };
  // Few launches have clusters, so 1 is typical of a lost size; but not for a kernel that reaches other blocks.
  const auto isLost = [](const Term &symbol) { return symbol.info().origin == Origin::Untracked; };
  TrialLaunch trial{
      .shape = {extentOf(site.grid), extentOf(site.block), valueOf(site.dynamicBytes), extentOf(site.cluster)},
      .isGridMadeUp = certainty.isMadeUp(site.grid),
      .isBlockMadeUp = certainty.isMadeUp(site.block),
      .isClusterMadeUp = certainty.isMadeUp(site.cluster) || std::ranges::any_of(symbolsOf(site.cluster), isLost),
      .areDynamicBytesMadeUp = certainty.isMadeUp(site.dynamicBytes),
      .choices = describeChoices(site, values)};
  const Dim3 block = trial.shape.block;
  if (std::max({block.x, block.y, block.z}) > kMaxTrialThreads || block.volume() > kMaxTrialThreads ||
      trial.shape.dynamicSharedBytes > kMaxTrialBytes)
    return std::nullopt;
  const std::vector<Term> ofLaunch = symbolsOf(site.values());
  const auto isOfLaunch = [&](const Term &symbol) { return std::ranges::count(ofLaunch, symbol) != 0; };
  for (const ArgumentField &field : site.arguments) {
    TrialArgument &argument = trial.arguments.emplace_back(TrialArgument{
        field.name, field.kind, field.parameter, field.offset, field.bytes, valueOf(field.value),
        certainty.isMadeUp(field.value), field.value.value().has_value(), field.buffer, field.bufferOffset});
    if (!field.bufferBytes || !std::ranges::all_of(symbolsOf(field.bufferBytes), isOfLaunch)) continue;
    argument.bufferBytes = valueOf(field.bufferBytes);
    argument.areBufferBytesMadeUp = certainty.isMadeUp(field.bufferBytes);
  }
  trial.blocks = blocksToRun(trial.shape.grid);
  trial.values = std::move(values);
  return trial;
}

} // namespace tilecheck::analysis
