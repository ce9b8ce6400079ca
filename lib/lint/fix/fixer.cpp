// A check costs a parse of the whole file, so each tries an edit for as many findings as cannot affect each other.
#include "fixer.h"

#include "tilecheck/frontend/ptx_input.h"
#include "tilecheck/rules/rules.h"
#include "tilecheck/toolchain/includes.h"

#include <fmt/format.h>

#include <algorithm>

namespace tilecheck::analysis {
namespace {

using frontend::Rewrite, frontend::Stretch;
using FindingKey = std::pair<const Rule *, Place>;

FindingKey keyOf(const Finding &finding) { return {finding.rule, finding.place}; }

struct Attempt {
  Finding target;
  Edit edit;
};

/// Attempts of one kind on the same kernels, which no other group of their check touches.
struct Group {
  KernelNames kernels;
  std::vector<Attempt> attempts;

  Repair::Kind kind() const { return attempts.front().edit.kind; }
};

Stretch extentOf(const Finding &race) {
  const auto [first, last] = std::minmax(race.accesses.front().place, race.accesses.back().place);
  return {first, last};
}

/// A barrier may leave one side of a race unordered with a third access that lies between the two.
bool isStill(const Finding &finding, const Finding &target) {
  const auto isTarget = [&](const Finding &inner) {
    return keyOf(inner) == keyOf(target) &&
           std::ranges::equal(inner.accesses, target.accesses, {}, &Access::place, &Access::place);
  };
  if (std::ranges::any_of(finding.folded, isTarget)) return true;
  if (finding.rule != target.rule) return false;
  if (finding.rule != &rules::MissingBarrier || finding.accesses.empty() || target.accesses.empty())
    return finding.place == target.place;
  const Stretch now = extentOf(finding), before = extentOf(target);
  return before.contains(now.begin) && before.contains(now.end) && (now.begin == before.begin || now.end == before.end);
}

/// Compares a check with the one before it.
class Judge {
public:
  Judge(const Outcome &before, const Outcome &after) : before(before), after(after) {
    for (const auto &[name, kernel] : before.kernels)
      for (const Finding &finding : kernel.findings)
        known[keyOf(finding)] = std::max(known[keyOf(finding)], finding.severity);
  }

  bool isWorse(const KernelNames &kernels, Repair::Kind kind) const {
    return std::ranges::any_of(kernels, [&](const std::string &name) {
      if (!after.kernels.contains(name) || !before.kernels.contains(name)) return true;
      const Outcome::Kernel &now = after.kernels.at(name);
      return now.verdict == Verdict::Unchecked || now.verdict > before.kernels.at(name).verdict ||
             std::ranges::any_of(now.findings, [&](const Finding &finding) { return isCaused(finding, kind); });
    });
  }

  bool isCured(const Finding &target, const KernelNames &kernels) const {
    return std::ranges::all_of(kernels, [&](const std::string &name) {
      return after.kernels.contains(name) &&
             std::ranges::none_of(after.kernels.at(name).findings,
                                  [&](const Finding &finding) { return isStill(finding, target); });
    });
  }

  /// Whether some kernel has each of the edit's barriers uniformly, or divergently.
  bool hasBarrier(const Edit &edit, const KernelNames &kernels, bool isUniform) const {
    for (const std::string &name : kernels)
      for (const Rewrite &rewrite : edit.rewrites) {
        if (edit.kind != Repair::Kind::Barrier || !after.kernels.contains(name)) continue;
        const std::map<Place, bool> &barriers = after.kernels.at(name).barriers;
        if (const auto found = barriers.find(rewrite.old.begin); found != barriers.end() && found->second == isUniform)
          return true;
      }
    return false;
  }

private:
  /// Some findings only come to light once the fault that hid them is gone.
  bool isCaused(const Finding &finding, Repair::Kind kind) const {
    if (const auto old = known.find(keyOf(finding)); old != known.end() && old->second >= finding.severity)
      return false;
    if (finding.rule == &rules::BankConflict) return kind == Repair::Kind::Padding;
    return finding.rule != &rules::MissingBarrier || kind != Repair::Kind::Barrier;
  }

  const Outcome &before, &after;
  std::map<FindingKey, Severity> known;
};

class Fixer {
public:
  /// Without `goesOn`, only the findings of `found` are tried.
  Fixer(const FixJob &job, const Report &found, bool goesOn)
      : job(job), goesOn(goesOn), originals(job.file.editedFiles) {
    for (const Finding &finding : wantedOf(found.findings)) {
      given.insert(keyOf(finding));
      selected.insert(finding.kernel);
    }
    if (given.empty() || frontend::holdsIr(job.file.file) || frontend::holdsPtx(job.file.file)) return;
    frontend::ParseRequest request = job.file;
    request.findsEditPoints = true;
    own.emplace(std::move(request), job.analyzer, originals);
    if (own->editPoints() != nullptr) state = own->check({}, selected);
  }

  /// The findings that the next round of edits cured, each with its edit. Nothing once there is no more to try.
  std::optional<std::vector<Attempt>> step() {
    std::vector<Group> groups = nextGroups();
    if (groups.empty()) return std::nullopt;
    KernelNames unchecked;
    for (const Group &group : groups)
      for (const std::string &name : group.kernels)
        if (!state.kernels.contains(name)) unchecked.insert(name);
    if (!unchecked.empty()) state.kernels.merge(own->check(accepted, unchecked).kernels);
    std::vector<Attempt> cures;
    attempt(groups, cures);
    return cures;
  }

  std::map<std::string, std::string> texts() { return Draft(originals, accepted).texts(); }
  Fix fixOf(const Edit &edit) { return analysis::fixOf(edit, originals); }

private:
  std::vector<Finding> wantedOf(std::vector<Finding> findings) const {
    Report report{.findings = std::move(findings)};
    frontend::ParseRequest request = job.file;
    for (const auto &[name, file] : originals.all()) request.editedFiles[name] = file.text();
    if (job.options.dropUnwanted) job.options.dropUnwanted(report, request);
    return std::move(report.findings);
  }

  std::vector<const std::pair<Finding, Repair> *> targets() const {
    std::vector<Finding> findings;
    for (const auto &[name, kernel] : state.kernels)
      if (selected.contains(name)) std::ranges::copy(kernel.findings, std::back_inserter(findings));
    std::set<FindingKey> wanted;
    for (const Finding &finding : wantedOf(std::move(findings)))
      if (goesOn || given.contains(keyOf(finding))) wanted.insert(keyOf(finding));
    std::vector<const std::pair<Finding, Repair> *> repairs;
    for (const auto &[name, kernel] : state.kernels)
      for (const auto &repair : kernel.repairs)
        if (wanted.contains(keyOf(repair.first))) repairs.push_back(&repair);
    std::ranges::stable_sort(repairs, {},
                             [](const auto *repair) { return std::tie(repair->second.kind, repair->first.place); });
    return repairs;
  }

  bool isOpen(const Finding &target, const Edit &edit) const {
    const auto isTaken = [&](const Rewrite &rewrite) {
      const auto next = accepted.lower_bound({{rewrite.old.begin}});
      return next != accepted.end() && next->old.overlaps(rewrite.old);
    };
    return !rejected.contains({keyOf(target), edit.rewrites}) && std::ranges::none_of(edit.rewrites, isTaken);
  }

  std::vector<Group> nextGroups() {
    std::vector<Group> groups;
    std::map<std::string, size_t> groupOf;
    for (const auto *repair : targets()) {
      const Finding &target = repair->first;
      const std::vector<Edit> edits = editsFor(target, repair->second, *own->editPoints(), originals);
      const auto edit = std::ranges::find_if(edits, [&](const Edit &one) { return isOpen(target, one); });
      if (edit == edits.end()) continue;
      const KernelNames users = own->usersOf(*edit);
      const auto busy = std::ranges::find_if(users, [&](const std::string &name) { return groupOf.contains(name); });
      if (busy == users.end()) {
        for (const std::string &name : users) groupOf[name] = groups.size();
        if (!users.empty()) groups.push_back({users, {{target, *edit}}});
        continue;
      }
      Group &group = groups[groupOf[*busy]];
      const auto isApart = [&](const Attempt &other) {
        return other.edit.scope == edit->scope && !other.edit.effect.overlaps(edit->effect);
      };
      if (group.kind() == edit->kind && !takenSingly.contains(edit->scope) &&
          std::ranges::all_of(group.attempts, isApart))
        group.attempts.push_back({target, *edit});
    }
    return groups;
  }

  std::set<Rewrite> withEditsOf(std::span<const Group> groups) const {
    std::set<Rewrite> rewrites = accepted;
    for (const Group &group : groups)
      for (const Attempt &one : group.attempts) rewrites.insert(one.edit.rewrites.begin(), one.edit.rewrites.end());
    return rewrites;
  }

  void reject(const Attempt &one) { rejected.emplace(keyOf(one.target), one.edit.rewrites); }

  /// For harm that cannot be traced to one of the group's edits.
  void reject(const Group &group) {
    if (group.attempts.size() == 1) return reject(group.attempts.front());
    takenSingly.insert(group.attempts.front().edit.scope);
  }

  /// What is left of a group with a rejected edit is tried again, as it has not been checked without that one.
  bool passes(const Group &group, const Judge &judge) {
    bool isSound = true;
    for (const Attempt &one : group.attempts) {
      const bool isUniform =
          one.edit.kind != Repair::Kind::Barrier ||
          (judge.hasBarrier(one.edit, group.kernels, true) && !judge.hasBarrier(one.edit, group.kernels, false));
      if (isUniform && judge.isCured(one.target, group.kernels)) continue;
      reject(one);
      isSound = false;
    }
    if (!isSound || !judge.isWorse(group.kernels, group.kind())) return isSound;
    reject(group);
    return false;
  }

  /// The other configurations of an edited file, and the other files that include it.
  std::vector<Configuration *> othersReading(const std::string &file) {
    const auto [entry, isNew] = readers.try_emplace(file);
    for (const frontend::ParseRequest &request : isNew ? job.project : job.project.first(0)) {
      if (&request == &job.file || frontend::holdsIr(request.file) || frontend::holdsPtx(request.file)) continue;
      if (request.file == file ||
          (!file.ends_with(".cu") &&
           toolchain::includedFiles(request.file, request.options).contains(std::filesystem::weakly_canonical(file))))
        entry->second.push_back(&others.try_emplace(&request, request, job.analyzer, originals).first->second);
    }
    return entry->second;
  }

  void keepThoseThatSuit(Configuration &other, std::vector<Group> &groups) {
    const auto usersOf = [&](const Group &group) { return other.usersOf(group.attempts.front().edit); };
    KernelNames kernels;
    for (const Group &group : groups) kernels.merge(usersOf(group));
    const Outcome before = other.check(accepted, kernels), after = other.check(withEditsOf(groups), kernels);
    const Judge judge(before, after);
    std::erase_if(groups, [&](const Group &group) {
      const KernelNames users = usersOf(group);
      const auto diverges = [&](const Attempt &one) { return judge.hasBarrier(one.edit, users, false); };
      if (after.compiles && !judge.isWorse(users, group.kind()) && std::ranges::none_of(group.attempts, diverges))
        return false;
      reject(group);
      return true;
    });
  }

  void attempt(std::span<const Group> groups, std::vector<Attempt> &cures) {
    KernelNames kernels;
    for (const Group &group : groups) kernels.insert(group.kernels.begin(), group.kernels.end());
    Outcome after = own->check(withEditsOf(groups), kernels);
    if (!after.compiles) {
      if (groups.size() == 1) return reject(groups.front());
      attempt(groups.first(groups.size() / 2), cures);
      return attempt(groups.subspan(groups.size() / 2), cures);
    }
    const Judge judge(state, after);
    std::vector<Group> good;
    std::ranges::copy_if(groups, std::back_inserter(good), [&](const Group &group) { return passes(group, judge); });
    std::vector<Configuration *> asked;
    for (const Group &group : good)
      for (Configuration *other : othersReading(group.attempts.front().edit.effect.begin.file))
        if (std::ranges::count(asked, other) == 0) asked.push_back(other);
    for (Configuration *other : asked)
      if (!good.empty()) keepThoseThatSuit(*other, good);

    accepted = withEditsOf(good);
    for (const Group &group : good) listCures(group, judge, cures);
    for (const Group &group : good)
      for (const std::string &name : group.kernels) state.kernels[name] = std::move(after.kernels[name]);
  }

  /// One edit often cures more than its target.
  void listCures(const Group &group, const Judge &judge, std::vector<Attempt> &cures) const {
    std::ranges::copy(group.attempts, std::back_inserter(cures));
    for (const std::string &name : group.kernels)
      for (const auto &[finding, repair] : state.kernels.at(name).repairs) {
        const auto cause = std::ranges::find_if(group.attempts, [&](const Attempt &one) {
          return group.attempts.size() == 1 || one.edit.effect.contains(repair.place) ||
                 (repair.kind == Repair::Kind::Padding && one.edit.effect.begin.line == repair.place.line);
        });
        if (cause != group.attempts.end() && repair.kind == group.kind() && judge.isCured(finding, group.kernels))
          cures.push_back({finding, cause->edit});
      }
  }

  const FixJob &job;
  bool goesOn;
  Originals originals;
  std::set<FindingKey> given;
  KernelNames selected;
  std::optional<Configuration> own;
  std::map<const frontend::ParseRequest *, Configuration> others;
  std::map<std::string, std::vector<Configuration *>> readers;
  /// The kernels as they are with the accepted rewrites.
  Outcome state;
  std::set<Rewrite> accepted;
  std::set<std::pair<FindingKey, std::set<Rewrite>>> rejected;
  /// The scopes in which edits did harm together.
  std::set<Stretch> takenSingly;
};

} // namespace

Report applyFixes(const FixJob &job, const Report &found) {
  Fixer fixer(job, found, true);
  Report done;
  while (const std::optional<std::vector<Attempt>> cures = fixer.step()) {
    if (cures->empty()) continue;
    for (const auto &[file, text] : fixer.texts()) toolchain::replaceFile(file, text);
    for (const auto &[finding, edit] : *cures)
      done.addNotice(
          fmt::format("fixed {} in {} with this edit: {}", finding.rule->id, edit.effect.begin.file, edit.description));
    job.keep(done);
  }
  return done;
}

Report suggestFixes(const FixJob &job, Report found) {
  Fixer fixer(job, found, false);
  std::multimap<FindingKey, Finding *> findings;
  for (Finding &finding : found.findings) findings.emplace(keyOf(finding), &finding);
  while (const std::optional<std::vector<Attempt>> cures = fixer.step()) {
    for (const auto &[cured, edit] : *cures)
      for (auto [next, end] = findings.equal_range(keyOf(cured)); next != end; ++next)
        if (!next->second->fix) next->second->fix = fixer.fixOf(edit);
    if (!cures->empty()) job.keep(found);
  }
  return found;
}

} // namespace tilecheck::analysis
