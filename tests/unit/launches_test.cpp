#include "tilecheck/core/names.h"
#include "tilecheck/frontend/translation_unit.h"
#include "tilecheck/symbolic/inspect.h"

#include <doctest/doctest.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <fstream>
#include <map>

using namespace tilecheck;
using frontend::LaunchSite;
using symbolic::Term;

namespace {

/// "?" for a value that was not followed.
std::string spell(const Term &value) {
  const auto isUntracked = [](const Term &symbol) {
    return symbol.info().origin == symbolic::Origin::Untracked && !symbol.info().typical;
  };
  return std::ranges::any_of(symbolic::symbolsOf(value), isUntracked) ? "?" : symbolic::describe(value);
}

std::string spell(const frontend::SymbolicDim3 &extent) {
  const size_t rank = !extent[2].is(1) ? 3 : !extent[1].is(1) ? 2 : 1;
  std::string text = spell(extent[0]);
  for (size_t axis = 1; axis < rank; ++axis) text += " x " + spell(extent[axis]);
  return text;
}

/// As the launch would be written, without its pointers that are not null.
std::string spell(const LaunchSite &site, bool showsConditions) {
  if (!site.isVisible) return "unseen";
  std::vector<std::string> arguments;
  for (const frontend::ArgumentField &field : site.arguments) {
    if (!field.variable.empty())
      arguments.push_back(field.name + " = " + spell(field.value));
    else if (field.kind != frontend::ArgumentField::Kind::Pointer)
      arguments.push_back(spell(field.value));
    else if (field.value.is(0))
      arguments.emplace_back("null");
  }
  std::string rest;
  std::vector<std::string> conditions;
  conditions.reserve(site.conditions.size());
  for (const Term &condition : site.conditions) conditions.push_back(spell(condition));
  if (showsConditions)
    rest += conditions.empty() ? " where true" : fmt::format(" where {}", fmt::join(conditions, ", "));
  return fmt::format("{}<<<{}, {}{}>>>({}){}{}{}", sourceName(site.kernelSymbol), spell(site.grid), spell(site.block),
                     site.dynamicBytes.is(0) ? "" : ", " + spell(site.dynamicBytes), fmt::join(arguments, ", "),
                     site.optInBytes.is(UINT64_MAX) ? "" : " opt-in " + spell(site.optInBytes),
                     site.cluster[0].is(1) ? "" : " cluster " + spell(site.cluster), rest);
}

/// Each line's sites must be those of its `// launch:` comment.
void checkLaunches(const std::string &name) {
  const toolchain::Path file = toolchain::Path(TILECHECK_TEST_DATA) / "launches" / name;
  const frontend::TranslationUnit unit =
      frontend::parse({.file = file, .toolkit = toolchain::findToolkit({}), .target = "sm_90"});
  REQUIRE(unit.errors == std::vector<std::string>{});
  std::map<unsigned, std::vector<LaunchSite>> found;
  for (const LaunchSite &site : unit.launches) found[site.place.line].push_back(site);

  constexpr std::string_view kMarker = "// launch: ";
  std::ifstream source(file);
  unsigned number = 1;
  for (std::string line; std::getline(source, line); ++number) {
    const size_t marker = line.find(kMarker);
    if (marker == std::string::npos && !found.contains(number)) continue;
    INFO(name, ":", number);
    std::vector<std::string> spelled;
    for (const LaunchSite &site : found[number])
      spelled.push_back(spell(site, line.find(" where ") != std::string::npos));
    CHECK(fmt::to_string(fmt::join(spelled, "; ")) ==
          (marker == std::string::npos ? "" : line.substr(marker + kMarker.size())));
  }
}

} // namespace

TEST_CASE("values are followed to the launch") { checkLaunches("values.cu"); }
TEST_CASE("control flow is followed to the launch") { checkLaunches("control_flow.cu"); }
TEST_CASE("every way to launch is understood") { checkLaunches("launch_api.cu"); }
TEST_CASE("what unknown code may change is not claimed") { checkLaunches("unknowns.cu"); }
TEST_CASE("a whole program is followed from main") { checkLaunches("whole_program.cu"); }
TEST_CASE("no value outlives code that changes it") { checkLaunches("side_effects.cu"); }
TEST_CASE("a counted loop keeps its range") { checkLaunches("counted_loops.cu"); }
TEST_CASE("tensors have free sizes") { checkLaunches("pytorch.cu"); }
