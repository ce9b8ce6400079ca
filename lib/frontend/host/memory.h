#pragma once

#include "tilecheck/symbolic/build.h"

#include <map>
#include <set>
#include <utility>

namespace tilecheck::frontend::host {

using symbolic::Origin;
using symbolic::SymbolInfo;
using symbolic::Term;

using ObjectId = uint32_t;

/// A scalar in memory, a whole number of bytes wide.
struct Cell {
  Term value;
  /// What to call it if its value is lost. Not owned.
  const SymbolInfo *label = nullptr;
};

/// What is known of an object's bytes. Those in no cell have unknown values, the same ones while the epoch lasts.
struct Contents {
  std::map<uint64_t, Cell> cells;
  uint32_t epoch = 0;
};

/// All the paths that reach one point of the program, folded into one. Cheap to copy.
struct PathState {
  bool isReachable = true;
  /// Each holds on all those paths. States that parted at a branch share the ones from before it.
  std::vector<Term> conditions;
  std::map<ObjectId, std::shared_ptr<Contents>> objects;
  /// The unknown pointers that all those paths have used, and that so are not null.
  std::vector<Term> dereferenced;

  void assume(const Term &condition);
  /// The condition, or its truth value where that is plain from `conditions`.
  Term decide(const Term &condition) const;
  /// Keeps the paths on which the condition holds, and returns the others.
  PathState split(const Term &condition);
  /// Returns all paths and keeps none.
  PathState take();
  /// Puts a value in place of a symbol, in memory only.
  void replace(const Term &symbol, const Term &value);
};

/// What a loop may change, gathered over the rounds of Memory::widen.
struct LoopEffects {
  std::set<std::pair<ObjectId, uint64_t>> cells;
  std::set<ObjectId> objects;
  /// The objects that were made before the round began.
  size_t objectCount = 0;
  size_t escapedCount = 0;
};

/// A value that every trip of a loop changes by the same step.
struct Counter {
  Term address;
  const SymbolInfo *label;
  /// Its value before the loop, and the symbol that stands for it at the loop's head.
  Term first, current;
  int64_t step;
};

/// The host's memory. An address is a 64-bit term: a constant names an object and an offset, and any other term points
/// to memory that unknown code may share. Whenever an address is lost from sight, its object "escapes", and from then
/// on is forgotten wherever unknown code or an unknown pointer may write.
class Memory {
public:
  /// Kernels write Device memory, so nothing is remembered of it. Foreign is what an unknown pointer points to. Hidden
  /// is a library's own state, such as a tensor's shape, which only the model of that library changes.
  enum class Kind { Variable, Constant, Code, Device, Foreign, Hidden };
  /// Null for a type whose objects may lie anywhere.
  using TypeId = const void *;

  /// `contains` says whether an object of the first type is or holds one of the second.
  explicit Memory(std::function<bool(TypeId, TypeId)> contains) : contains(std::move(contains)) {}

  /// The paths being followed.
  PathState state;
  /// The interpreter's count of its work, which also pays for what takes longer with more objects.
  uint64_t steps = 0;

  Term allocate(Kind kind = Kind::Variable, Origin origin = Origin::Untracked);
  /// These four take what `allocate` returned.
  void release(const Term &address);
  void freeze(const Term &address);
  bool exists(const Term &address) const;
  /// An unknown pointer may point into a global that never escaped.
  void makeGlobal(const Term &address, TypeId type);
  /// Gives a part of an object the value that it has on every path until it is changed.
  void preset(const Term &address, const Term &value);
  /// Says what an unknown pointer points to, so that writes to other types leave that alone.
  void setPointee(const Term &pointer, TypeId type);

  Term load(const Term &address, unsigned bytes, const SymbolInfo &label);
  void store(const Term &address, const Term &value, const SymbolInfo &label);
  /// Forgets that many bytes, or else the whole object.
  void forget(const Term &address, std::optional<uint64_t> bytes = {}, Origin origin = Origin::Untracked);
  /// The whole object that `allocate` returned, and not what may overlap it.
  void forgetAlone(const Term &address);
  void forgetEscaped();
  /// Forgets what the pointers in the object at an address lead to.
  void forgetPointees(const Term &address);
  /// From now on the device may write where the pointer points.
  void lend(const Term &pointer);
  void forgetLent();
  /// Lets the objects escape that a value may point to.
  void escape(const Term &value);
  /// The same for the pointers held by the object at an address.
  void escapeContents(const Term &address);
  /// The same, but the addresses of code are returned and do not escape.
  std::vector<Term> escapeData(const Term &address);
  /// The addresses of the code that escaped since the last call.
  std::vector<Term> takeEscapedCode() { return std::exchange(escapedCode, {}); }

  /// Adds paths to `state`. They must exclude its own by their conditions.
  void join(PathState other);
  /// Makes `head` general enough to cover `state` too, which a trip of a loop reached from it. False if it already was.
  bool widen(PathState &head, LoopEffects &effects);
  /// Those of a loop that was entered with `start`, once `widen` has returned false.
  std::vector<Counter> countersOf(const PathState &start, const PathState &head, const LoopEffects &effects);

  /// Whether a pointer is known to point into an object that `allocate` made.
  static bool isKnown(const Term &address);
  /// A pointer as a constant distance from what `allocate` returned, or else from another pointer.
  static std::pair<Term, int64_t> splitOffset(const Term &pointer);
  /// Whether any part of a value is a known pointer.
  static bool holdsAddress(const Term &value);
  bool isHidden(const Term &address) const;
  /// Whether a known object holds anything that is known.
  bool hasValues(const Term &address) const;
  /// Whether anything was read or written through an unknown pointer.
  bool hasUsed(const Term &pointer) const;
  size_t objectCount() const { return objects.size(); }

private:
  struct Object {
    Kind kind;
    uint32_t firstEpoch;
    bool hasEscaped = false, isGlobal = false, isLent = false;
    TypeId type = nullptr;
  };
  struct Epoch {
    Origin origin;
    /// The Foreign object whose contents are the program's input, if that is what this is an epoch of.
    std::optional<ObjectId> input;
    /// Other code may have changed that object, so what was read of it before is no longer free to choose.
    bool isDisturbed = false;
  };
  struct Target {
    Term condition;
    ObjectId object;
    /// Empty if it is not a constant, or is in Device memory.
    std::optional<uint64_t> offset;
  };

  std::vector<Target> resolve(const Term &address);
  Target resolveOne(const Term &condition, const Term &address);
  ObjectId foreignObject(const Term &pointer);
  uint32_t newEpoch(Origin origin);
  uint32_t epochAfter(uint32_t one, uint32_t other);
  /// Whether it is there on the paths that never made or touched it.
  bool isEverywhere(ObjectId object) const;
  bool mayOverlap(ObjectId one, ObjectId other) const;
  Contents contentsIn(const PathState &paths, ObjectId object) const;
  Contents &edit(ObjectId object);
  Term read(const Contents &contents, uint64_t offset, unsigned bytes, const SymbolInfo &label);
  Term unknownAt(uint32_t epoch, uint64_t offset, unsigned bytes, const SymbolInfo &label);
  void erase(Contents &contents, uint64_t offset, uint64_t bytes);
  void forgetObject(ObjectId object, Origin origin);
  /// For an object that a write to something else may have hit.
  void disturb(ObjectId object);
  void forgetAliasesOf(ObjectId object);
  void lendObject(ObjectId object);
  Term bounded(const Term &value, const SymbolInfo &label);
  Contents merge(const Term &condition, const Contents &ifTrue, const Contents &ifFalse);
  bool widenObject(ObjectId object, Contents &head, const Contents &next, LoopEffects &effects);

  std::function<bool(TypeId, TypeId)> contains;
  std::vector<Object> objects;
  std::vector<ObjectId> escaped, globals, lent;
  std::vector<Term> escapedCode;
  std::vector<Epoch> epochs;
  std::map<std::tuple<uint32_t, uint64_t, unsigned>, Term> unknowns;
  /// The offsets in each input object that were read or written.
  std::set<std::pair<ObjectId, uint64_t>> usedInputs;
  symbolic::TermMap<ObjectId> foreignObjects;
  /// These go by the pointer without its offset.
  symbolic::TermMap<std::vector<ObjectId>> objectsByBase;
  symbolic::TermMap<TypeId> pointees;
  symbolic::TermSet lentPointers;
};

/// Whether the term has symbols, and all of them are the program's input.
bool isInput(const Term &term);

} // namespace tilecheck::frontend::host
