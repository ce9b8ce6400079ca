#include "tilecheck/check/checked_launch.h"
#include "tilecheck/exec/program.h"
#include "tilecheck/frontend/translation_unit.h"
#include "tilecheck/prover/prover.h"

#include <doctest/doctest.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstring>
#include <fstream>
#include <regex>
#include <sstream>

using namespace tilecheck;
using namespace tilecheck::analysis;

namespace {

const toolchain::Path kFolder = toolchain::Path(TILECHECK_TEST_DATA) / "proofs";

std::string textOf(const toolchain::Path &file) { return (std::ostringstream() << std::ifstream(file).rdbuf()).str(); }

frontend::TranslationUnit parse(const toolchain::Path &file) {
  frontend::TranslationUnit unit =
      frontend::parse({.file = file, .toolkit = toolchain::findToolkit({}), .target = "sm_90"});
  REQUIRE(unit.errors == std::vector<std::string>{});
  return unit;
}

bool proves(const Proof &proof, const Rule *rule) { return std::ranges::count(proof.provedRules, rule) != 0; }

/// One kernel with the prover alone: no trial has a say.
struct Subject {
  Subject(const frontend::TranslationUnit &unit, const frontend::SourceKernel &kernel) : marked(unit.mark(kernel)) {
    std::ranges::copy_if(unit.launches, std::back_inserter(sites),
                         [&](const frontend::LaunchSite &site) { return site.kernelSymbol == kernel.symbol; });
    for (const frontend::SharedArray &array : kernel.arrays) {
      traits.usesDynamicShared |= array.isDynamic;
      if (!array.isDynamic) traits.tileShapes.push_back(array.extents);
    }
  }

  TrialLaunch trialOf(size_t site) const { return planTrials(sites.at(site), traits, defaultArch()).trials.at(0); }
  Proof prove(size_t site) {
    const TrialLaunch example = trialOf(site);
    return prover.prove(sites.at(site), {example}, 40'000'000);
  }

  frontend::MarkedKernel marked;
  std::vector<frontend::LaunchSite> sites;
  KernelTraits traits;
  Prover prover{marked, traits, defaultArch(),
                [this](uint32_t chain) { return fmt::format("line {}", marked.chains.at(chain).back().line); }};
};

/// The text with each single match of a pattern replaced, one mutant for each.
void addMutants(const std::string &text, const char *pattern, const char *replacement,
                std::vector<std::string> &mutants) {
  const std::regex expression(pattern);
  for (auto match = std::sregex_iterator(text.begin(), text.end(), expression); match != std::sregex_iterator();
       ++match)
    mutants.push_back(text.substr(0, match->position()) + match->format(replacement) + match->suffix().str());
}

/// The kernel itself comes first.
std::vector<std::string> mutantsOf(const std::string &kernel) {
  std::vector<std::string> mutants{kernel};
  addMutants(kernel, R"(__sync\w+\(\);)", ";", mutants);
  addMutants(kernel, R"(\[(\d\d+|[2-9])\](?=[\[\]\w, ]*;\n  (const )?int))", "[$1 - 1]", mutants);
  addMutants(kernel, R"(\b([su](?:\[\w+\])?)\[(?!\d*\]))", "$1[1 + ", mutants);
  addMutants(kernel, " < ", " <= ", mutants);
  addMutants(kernel, R"(wait_prior\((\d)\))", "wait_prior($1 + 1)", mutants);
  addMutants(kernel, R"(__pipeline_commit\(\);)", ";", mutants);
  addMutants(kernel, R"(\b(trip|inner|base) = 0;)", "$1 = threadIdx.x / 4;", mutants);
  return mutants;
}

constexpr int kSize = 700;

/// The provable rules that the simulator sees broken in these blocks, or in all if none is given.
std::vector<const Rule *> simulate(const Subject &subject, const TrialLaunch &trial, std::vector<uint64_t> blocks,
                                   bool hasData) {
  constexpr size_t kWords = 1 << 15;
  exec::GlobalMemory memory;
  exec::Program program(ptx::parse(frontend::lowerToPtx(subject.marked, "sm_90"), "mutant"), memory, defaultArch());
  const exec::Region in = *memory.allocate(4 * kWords), out = *memory.allocate(4 * kWords);
  for (uint32_t word = 0; hasData && word < kWords; ++word) {
    const uint32_t value = word * 2654435761U >> 12;
    std::memcpy(in.data + size_t{4} * word, &value, sizeof value);
  }
  const uint64_t arguments[] = {in.address, out.address, kSize};
  const exec::Kernel &kernel = program.kernel(program.kernelSymbols().front());
  const exec::Launch launch{.kernel = &kernel,
                            .shape = trial.shape,
                            .arguments = std::as_bytes(std::span(arguments)).first(kernel.parameterBytes),
                            .sample = std::move(blocks)};
  std::vector<const Rule *> broken;
  for (const Finding &finding : check::runChecked(launch, memory).report.findings)
    if (finding.severity != Severity::Note && std::ranges::count(provableRules(), finding.rule) != 0)
      broken.push_back(finding.rule);
  return broken;
}

struct Mutant {
  std::string text;
  bool isOriginal = false;
};

/// Each mutant is launched twice: with the size that is simulated, and with any size.
std::vector<Mutant> writeMutants(const toolchain::Path &file) {
  const std::string subjects = textOf(kFolder / "subjects.cu");
  std::ofstream source(file);
  source << subjects.substr(0, subjects.find("__global__"));
  std::vector<Mutant> mutants;
  for (size_t start = subjects.find("__global__"); start != std::string::npos;
       start = subjects.find("__global__", start + 1)) {
    const size_t end = subjects.find("// <<<", start), name = subjects.find("void ", start) + 5;
    const std::string kernel = subjects.substr(start, end - start);
    const std::string launch = subjects.substr(name, subjects.find('(', name) - name) +
                               subjects.substr(end + 3, subjects.find('\n', end) - end - 3);
    for (const std::string &text : mutantsOf(kernel)) {
      source << fmt::format("namespace m{0} {{\n{1}void fixed(int *p) {{ const int n = {2}; {3}(p, p, n); }}\nvoid "
                            "open(int *p, int n) {{ {3}(p, p, n); }}\n}}\n",
                            mutants.size(), text, kSize, launch);
      mutants.push_back({text, text == kernel});
    }
  }
  return mutants;
}

} // namespace

TEST_CASE("the prover leaves open just what does not hold or is not modelled") {
  const frontend::TranslationUnit unit = parse(kFolder / "verdicts.cu");
  std::vector<std::string> lines{""};
  std::istringstream text(textOf(kFolder / "verdicts.cu"));
  while (std::getline(text, lines.emplace_back())) {
  }
  for (const frontend::SourceKernel &kernel : unit.kernels) {
    const Proof proof = Subject(unit, kernel).prove(0);
    std::string found = "// open:";
    for (const Rule *rule : {&rules::OutOfTile, &rules::MissingBarrier, &rules::DivergentBarrier})
      if (!proves(proof, rule)) found += fmt::format(" {}", rule->id);
    // These two are left open with the others, so they are named only where they are alone.
    for (const Rule *rule : {&rules::ViewOverlap, &rules::MisalignedAccess})
      if (!proves(proof, rule) && found.ends_with(':')) found += fmt::format(" {}", rule->id);
    for (const Condition &condition : proof.conditions)
      found += fmt::format("{} {}", &condition == proof.conditions.data() ? " /" : ";", condition.text);
    const std::string &line = lines.at(kernel.place.line);
    INFO(kernel.name, ": ", fmt::to_string(fmt::join(proof.reasons, "; ")));
    CHECK(found == line.substr(line.find("// open:")));
    CHECK(proof.reasons.empty() == (proof.provedRules.size() == provableRules().size()));
  }
}

TEST_CASE("no mutant that the simulator shows faulty is proved") {
  const toolchain::TemporaryFolder folder;
  const std::vector<Mutant> mutants = writeMutants(folder.path() / "mutants.cu");
  const frontend::TranslationUnit unit = parse(folder.path() / "mutants.cu");
  REQUIRE(unit.kernels.size() == mutants.size());
  unsigned faulty = 0, hidden = 0, covered = 0;
  for (size_t index = 0; index < mutants.size(); ++index) {
    INFO(mutants[index].text);
    Subject subject(unit, unit.kernels[index]);
    const TrialLaunch trial = subject.trialOf(0);
    const std::vector<const Rule *> broken = simulate(subject, trial, {}, true);
    if (mutants[index].isOriginal) {
      CHECK(broken.empty());
      for (const size_t site : {0, 1}) CHECK(subject.prove(site).reasons == std::vector<std::string>{});
    }
    // The two routes to a proof must not contradict each other: what a complete trial has seen, the prover may not
    // deny.
    if (subject.prover.isCoveredBy(subject.sites[0], trial, trial.blocks.size())) {
      ++covered;
      const Proof proof = subject.prove(0);
      for (const Rule *rule : simulate(subject, trial, trial.blocks, true))
        CHECK((!proves(proof, rule) || !proof.reasons.empty()));
    }
    if (broken.empty()) continue;
    ++faulty;
    CHECK(!subject.prove(0).reasons.empty());
    // A proof for any size must rule out the one that fails.
    const Proof general = subject.prove(1);
    const auto excludesSize = [&](const Condition &condition) {
      return condition.holds &&
             symbolic::Evaluator({{subject.sites[1].arguments.back().value, kSize}})(condition.holds) == 0;
    };
    CHECK((!general.reasons.empty() || std::ranges::any_of(general.conditions, excludesSize)));
    if (simulate(subject, trial, trial.blocks, false).empty()) {
      ++hidden;
      CHECK(!subject.prover.isCoveredBy(subject.sites[0], trial, trial.blocks.size()));
    }
  }
  MESSAGE(mutants.size(), " kernels, ", faulty, " faulty, ", hidden, " of them only in a far block or on some data");
  CHECK(faulty >= 70);
  CHECK(hidden >= 10);
  CHECK(covered >= 30);
}
