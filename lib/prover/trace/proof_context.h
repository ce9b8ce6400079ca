#pragma once

#include "tilecheck/frontend/launch_site.h"
#include "tilecheck/symbolic/build.h"
#include "tilecheck/symbolic/range.h"
#include "tilecheck/symbolic/solver.h"

namespace tilecheck::analysis::prover {

using symbolic::Term;

/// The threads that are sure to agree on a value when they are at one point of their loops; for Always, those of a
/// block at any two points.
enum class Scope : uint8_t { Always, Block, Warp, Thread };

/// Where a symbol comes from.
enum class Source : uint8_t { Launch, Thread, Block, Trip, Data };

struct Instruction;

/// What is known of a value that the solver is not told about.
struct Derivation {
  enum class Kind : uint8_t {
    Repeatable, ///< One thread always gets the same for the same operands.
    Pure,       ///< All threads do.
    GlobalLoad, ///< All threads do that load the one operand between the same barriers.
  };

  Kind kind = Kind::Repeatable;
  const Instruction *instruction = nullptr;
  std::vector<Term> operands;
  /// How many barriers the trace had passed.
  uint32_t barriers = 0;
};

/// The symbols of one proof and all that is known of them. For one thread at a time.
class ProofContext {
public:
  /// `premises` hold of every launch that is to be covered.
  ProofContext(const frontend::LaunchSite &site, std::span<const Term> premises, symbolic::Solver &solver);

  const frontend::LaunchSite &site;
  symbolic::Ranges ranges;
  std::array<Term, 3> threadIndex, blockIndex;
  /// The thread's rank in its block, and its warp's.
  Term rank, warp;
  /// Truth values that hold for every thread.
  std::vector<Term> facts;

  Term unknown(unsigned width, Scope scope, Source source = Source::Data);
  /// A symbol from 0 to `most`.
  Term counter(Scope scope, Source source, uint32_t most);
  Scope scopeOf(const Term &term);
  bool dependsOn(std::span<const Term> terms, Source source) const;
  /// Whether the term has a symbol that stands for data in memory, or for a function of such data. Other symbols of
  /// Source::Data stand for what the prover does not follow.
  bool isLoaded(const Term &term);
  /// For a new symbol.
  void markLoaded(const Term &symbol) { loaded[symbol] = true; }
  /// For symbols of Source::Data.
  symbolic::TermMap<Derivation> derivations;
  /// Whether the symbol was made here, rather than by the host.
  bool isOwn(const Term &symbol) const { return symbols.contains(symbol); }
  /// Symbols are numbered as they are made.
  size_t symbolCount() const { return symbols.size(); }
  bool isOlderThan(const Term &term, size_t count) const;

  /// The term as a second thread has it, which shares with the first the symbols up to `shared`.
  Term forOther(const Term &term, Scope shared);
  /// Can the truth values hold, given the facts for each thread that they speak of?
  symbolic::Solution solve(std::span<const Term> truths) { return solve(truths, solver); }
  symbolic::Solution solve(std::span<const Term> truths, symbolic::Solver &other);
  /// The same, but first tries to refute just those of `context` that have no symbols beyond the core's and the
  /// indices.
  symbolic::Solution solve(std::span<const Term> core, std::span<const Term> context);

private:
  struct Entry {
    Scope scope;
    Source source;
    size_t number;
  };

  std::vector<Term> factsFor(std::span<const Term> truths);
  symbolic::Solution ask(std::vector<Term> question, symbolic::Solver &asked);

  symbolic::Solver &solver;
  symbolic::TermMap<Entry> symbols;
  symbolic::TermMap<Scope> scopes;
  symbolic::TermMap<bool> loaded;
  /// For each scope that two threads can share.
  std::array<symbolic::TermMap<Term>, 3> twins;
  std::array<symbolic::TermSet, 3> twinSymbols;
  symbolic::TermMap<Term> bounds;
  symbolic::TermSet refuted;
};

} // namespace tilecheck::analysis::prover
