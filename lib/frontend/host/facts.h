#pragma once

#include "tilecheck/frontend/launch_site.h"

#include <map>

namespace tilecheck::frontend::host {

/// What the models of libraries know about the symbols that they make. It holds on every path, so it is kept out of the
/// paths' conditions, and goes only to the sites that have those symbols.
class Facts {
public:
  void add(const symbolic::Term &symbol, const symbolic::Term &truth) { truths[symbol].push_back(truth); }
  /// At a site whose conditions fix `key` to one of the cases, the symbol is that case's term.
  void define(const symbolic::Term &symbol, const symbolic::Term &key, std::map<uint64_t, symbolic::Term> cases);
  /// The status of an opt-in is `answer`. That is put in only if a launch depends on a refusal: a program that just
  /// stops there keeps the launch that it meant to make, which is then reported as over the limit.
  void addRefusal(const symbolic::Term &status, const symbolic::Term &answer) { refusals.emplace_back(status, answer); }

  /// For all the sites of one run.
  void addTo(std::span<LaunchSite *const> sites) const;

private:
  struct Definition {
    symbolic::Term key;
    std::map<uint64_t, symbolic::Term> cases;
  };

  void applyDefinitions(LaunchSite &site) const;

  symbolic::TermMap<std::vector<symbolic::Term>> truths;
  symbolic::TermMap<Definition> definitions;
  std::vector<std::pair<symbolic::Term, symbolic::Term>> refusals;
};

} // namespace tilecheck::frontend::host
