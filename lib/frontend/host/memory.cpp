#include "memory.h"

#include "tilecheck/symbolic/inspect.h"

#include <algorithm>

namespace tilecheck::frontend::host {

using namespace symbolic;

namespace {

// An address is a tag that no size or count has, an object, and an offset with room for negative ones.
constexpr uint64_t kAddressTag = uint64_t{0x5a} << 56;
constexpr uint64_t kZeroOffset = uint64_t{1} << 31;
constexpr size_t kMaxTargets = 32;
constexpr unsigned kMaxTermDepth = 160;
constexpr unsigned kMaxCellBytes = 8;

Term addressOf(ObjectId object) { return constant(64, kAddressTag | uint64_t{object} << 32 | kZeroOffset); }
bool isAddress(uint64_t bits) { return bits >> 56 == kAddressTag >> 56; }
ObjectId objectOf(uint64_t address) { return address >> 32 & 0xffffff; }
unsigned bytesOf(const Cell &cell) { return cell.value.width() / 8; }

Term unknownLike(const SymbolInfo &label, unsigned width, Origin origin = Origin::Untracked) {
  return symbol(width, {label.name, origin, label.isSigned, label.typical});
}

Term baseOf(const Term &pointer) {
  return pointer.op() == Op::Add || pointer.op() == Op::Sub ? baseOf(pointer[0]) : pointer;
}

std::vector<Alternative> choicesOf(const Term &address) {
  return alternativesOf(address, kMaxTargets).value_or(std::vector<Alternative>{{truth(true), address}});
}

/// The cells that overlap a range of bytes.
template <class Cells> auto overlapping(Cells &cells, uint64_t offset, uint64_t bytes) {
  auto first = cells.lower_bound(offset);
  if (first != cells.begin() && std::prev(first)->first + bytesOf(std::prev(first)->second) > offset) --first;
  return std::pair(first, cells.lower_bound(offset + bytes));
}

} // namespace

bool isInput(const Term &term) {
  const std::vector<Term> symbols = symbolsOf(term);
  return !symbols.empty() &&
         std::ranges::all_of(symbols, [](const Term &one) { return one.info().origin == Origin::Input; });
}

void PathState::assume(const Term &condition) {
  const Term decided = decide(condition);
  if (decided.is(0)) isReachable = false;
  if (!decided.value()) conditions.push_back(decided);
}

Term PathState::decide(const Term &condition) const {
  if (condition.value()) return condition;
  const Term opposite = ~condition;
  for (const Term &pointer : dereferenced)
    for (const Term *test : {&condition, &opposite})
      if (test->op() == Op::Equal && (*test)[0] == pointer && (*test)[1].is(0)) return truth(test == &opposite);
  for (const Term &known : conditions) {
    if (known == condition || known == opposite) return truth(known == condition);
    const bool comparesSameTerm = known.op() == Op::Equal && condition.op() == Op::Equal && known[0] == condition[0];
    if (comparesSameTerm && known[1].value() && condition[1].value()) return truth(false);
  }
  return condition;
}

PathState PathState::split(const Term &condition) {
  const Term decided = decide(condition);
  if (!isReachable || decided.is(1)) return {.isReachable = false};
  if (decided.is(0)) return take();
  PathState others = *this;
  others.conditions.push_back(~decided);
  conditions.push_back(decided);
  return others;
}

PathState PathState::take() { return std::exchange(*this, {.isReachable = false}); }

void PathState::replace(const Term &symbol, const Term &value) {
  Substitution replaced({{symbol, value}});
  for (auto &[object, contents] : objects) {
    const auto changes = [&](const auto &entry) { return replaced(entry.second.value) != entry.second.value; };
    if (std::ranges::none_of(contents->cells, changes)) continue;
    contents = std::make_shared<Contents>(*contents);
    for (auto &[offset, cell] : contents->cells) cell.value = replaced(cell.value);
  }
}

bool Memory::isKnown(const Term &address) {
  return isAddress((address.op() == Op::Add ? address[1] : address).value().value_or(0));
}

std::pair<Term, int64_t> Memory::splitOffset(const Term &pointer) {
  const Term number = pointer.op() == Op::Add ? pointer[1] : pointer;
  const uint64_t bits = number.value().value_or(0);
  const int64_t offset = isAddress(bits) ? int64_t(bits - *addressOf(objectOf(bits)).value()) : int64_t(bits);
  return {pointer + uint64_t(-offset), offset};
}

bool Memory::holdsAddress(const Term &value) {
  bool holds = false;
  forEachSubterm({&value, 1}, [&](const Term &part) { holds |= isAddress(part.value().value_or(0)); });
  return holds;
}

bool Memory::isHidden(const Term &address) const {
  return std::ranges::all_of(choicesOf(address), [&](const Alternative &one) {
    const uint64_t bits = one.value.value().value_or(0);
    return isAddress(bits) && objectOf(bits) < objects.size() && objects[objectOf(bits)].kind == Kind::Hidden;
  });
}

bool Memory::hasValues(const Term &address) const {
  return std::ranges::any_of(choicesOf(address), [&](const Alternative &one) {
    const uint64_t bits = one.value.value().value_or(0);
    const auto found = isAddress(bits) ? state.objects.find(objectOf(bits)) : state.objects.end();
    return found != state.objects.end() && !found->second->cells.empty();
  });
}

bool Memory::hasUsed(const Term &pointer) const {
  const auto found = objectsByBase.find(baseOf(pointer));
  return found != objectsByBase.end() && !found->second.empty();
}

bool Memory::isEverywhere(ObjectId object) const {
  return objects[object].kind == Kind::Foreign || objects[object].kind == Kind::Hidden;
}

uint32_t Memory::newEpoch(Origin origin) {
  epochs.push_back({origin});
  return epochs.size() - 1;
}

uint32_t Memory::epochAfter(uint32_t one, uint32_t other) {
  if (!epochs[one].input || !epochs[other].input) return newEpoch(Origin::Untracked);
  epochs.push_back({Origin::Input, epochs[one].input, true});
  return epochs.size() - 1;
}

Term Memory::allocate(Kind kind, Origin origin) {
  objects.push_back({kind, newEpoch(origin)});
  if (kind == Kind::Variable) edit(objects.size() - 1);
  return addressOf(objects.size() - 1);
}

void Memory::release(const Term &address) { state.objects.erase(objectOf(*address.value())); }
void Memory::freeze(const Term &address) { objects[objectOf(*address.value())].kind = Kind::Constant; }
bool Memory::exists(const Term &address) const { return state.objects.contains(objectOf(*address.value())); }

void Memory::makeGlobal(const Term &address, TypeId type) {
  Object &object = objects[globals.emplace_back(objectOf(*address.value()))];
  object.isGlobal = true;
  object.type = type;
}

void Memory::preset(const Term &address, const Term &value) {
  const Target target = resolveOne(truth(true), address);
  if (!target.offset) return;
  unknowns[{objects[target.object].firstEpoch, *target.offset, value.width() / 8}] = value;
  usedInputs.emplace(target.object, *target.offset);
}

void Memory::setPointee(const Term &pointer, TypeId type) {
  if (pointer.op() == Op::Symbol) pointees.try_emplace(pointer, type);
}

ObjectId Memory::foreignObject(const Term &pointer) {
  if (const auto found = foreignObjects.find(pointer); found != foreignObjects.end()) return found->second;
  escape(pointer);
  const Term base = baseOf(pointer);
  const bool isLent = lentPointers.contains(base), isFree = isInput(pointer) && !isLent;
  const Term address = allocate(Kind::Foreign, isFree ? Origin::Input : Origin::Untracked);
  const ObjectId object = objectOf(*address.value());
  if (isFree) epochs.back().input = object;
  if (isLent) lendObject(object);
  if (const auto found = pointees.find(base); found != pointees.end()) objects[object].type = found->second;
  escape(address);
  objectsByBase[base].push_back(object);
  return foreignObjects[pointer] = object;
}

Memory::Target Memory::resolveOne(const Term &condition, const Term &address) {
  const bool hasConstantPart = address.op() == Op::Add && address[1].value();
  const uint64_t bits = hasConstantPart ? *address[1].value() : address.value().value_or(0);
  if (isAddress(bits) && objectOf(bits) < objects.size()) {
    const bool isExact = !hasConstantPart && objects[objectOf(bits)].kind != Kind::Device;
    return {condition, objectOf(bits), isExact ? std::optional(bits & 0xffffffff) : std::nullopt};
  }
  if (hasConstantPart && bits < kZeroOffset) return {condition, foreignObject(address[0]), kZeroOffset + bits};
  return {condition, foreignObject(address), kZeroOffset};
}

std::vector<Memory::Target> Memory::resolve(const Term &address) {
  std::vector<Target> targets;
  for (const Alternative &one : choicesOf(address)) targets.push_back(resolveOne(one.condition, one.value));
  return targets;
}

Contents Memory::contentsIn(const PathState &paths, ObjectId object) const {
  const auto found = paths.objects.find(object);
  return found != paths.objects.end() ? *found->second : Contents{.epoch = objects[object].firstEpoch};
}

Contents &Memory::edit(ObjectId object) {
  std::shared_ptr<Contents> &contents = state.objects[object];
  if (!contents) contents = std::make_shared<Contents>(Contents{.epoch = objects[object].firstEpoch});
  if (contents.use_count() > 1) contents = std::make_shared<Contents>(*contents);
  return *contents;
}

Term Memory::unknownAt(uint32_t epoch, uint64_t offset, unsigned bytes, const SymbolInfo &label) {
  Term &unknown = unknowns[{epoch, offset, bytes}];
  if (unknown) return unknown;
  const auto [origin, input, isDisturbed] = epochs[epoch];
  const bool wasUsed = input && !usedInputs.emplace(*input, offset).second;
  return unknown = unknownLike(label, 8 * bytes, isDisturbed && wasUsed ? Origin::Untracked : origin);
}

Term Memory::read(const Contents &contents, uint64_t offset, unsigned bytes, const SymbolInfo &label) {
  const auto [first, last] = overlapping(contents.cells, offset, bytes);
  if (first == last) return unknownAt(contents.epoch, offset, bytes, label);
  if (first->first == offset && bytesOf(first->second) == bytes) return first->second.value;
  for (auto cell = first; cell != last; ++cell) escape(cell->second.value);
  return unknownLike(label, 8 * bytes);
}

Term Memory::load(const Term &address, unsigned bytes, const SymbolInfo &label) {
  Term value;
  for (const Target &target : resolve(address)) {
    const auto found = state.objects.find(target.object);
    const Contents untouched{.epoch = objects[target.object].firstEpoch};
    const Contents &contents = found != state.objects.end() ? *found->second : untouched;
    if (!target.offset) escapeContents(addressOf(target.object));
    const Term one = target.offset ? read(contents, *target.offset, bytes, label) : unknownLike(label, 8 * bytes);
    value = value ? select(target.condition, one, value) : one;
  }
  return value;
}

Term Memory::bounded(const Term &value, const SymbolInfo &label) {
  if (value.depth() <= kMaxTermDepth) return value;
  escape(value);
  return unknownLike(label, value.width());
}

void Memory::erase(Contents &contents, uint64_t offset, uint64_t bytes) {
  const auto [first, last] = overlapping(contents.cells, offset, bytes);
  for (auto cell = first; cell != last; ++cell) {
    // What is left of a cell must not fall back to the value from before that cell was written.
    if (cell->first < offset || cell->first + bytesOf(cell->second) > offset + bytes) {
      escape(cell->second.value);
      contents.epoch = newEpoch(Origin::Untracked);
    }
  }
  contents.cells.erase(first, last);
}

void Memory::store(const Term &address, const Term &value, const SymbolInfo &label) {
  const unsigned bytes = value.width() / 8;
  for (const Target &target : resolve(address)) {
    forgetAliasesOf(target.object);
    if (!target.offset) {
      escape(value);
      forgetObject(target.object, Origin::Untracked);
      continue;
    }
    Contents &contents = edit(target.object);
    const Term stored =
        target.condition.is(1) ? value : select(target.condition, value, read(contents, *target.offset, bytes, label));
    erase(contents, *target.offset, bytes);
    contents.cells[*target.offset] = {bounded(stored, label), &label};
    if (objects[target.object].kind == Kind::Foreign) usedInputs.emplace(target.object, *target.offset);
    if (objects[target.object].hasEscaped) escape(value);
  }
}

void Memory::forgetObject(ObjectId object, Origin origin) {
  if (objects[object].kind != Kind::Variable && !isEverywhere(object)) return;
  escapeContents(addressOf(object));
  state.objects[object] = std::make_shared<Contents>(Contents{.epoch = newEpoch(origin)});
}

void Memory::disturb(ObjectId object) {
  if (objects[object].kind != Kind::Foreign) return forgetObject(object, Origin::Untracked);
  const auto found = state.objects.find(object);
  const uint32_t epoch = found != state.objects.end() ? found->second->epoch : objects[object].firstEpoch;
  state.objects[object] = std::make_shared<Contents>(Contents{.epoch = epochAfter(epoch, epoch)});
}

bool Memory::mayOverlap(ObjectId one, ObjectId other) const {
  // Only a Foreign object can lie inside another.
  const auto liesIn = [&](const Object &inner, const Object &outer) {
    return inner.kind == Kind::Foreign && (!inner.type || !outer.type || contains(outer.type, inner.type));
  };
  return one != other && (liesIn(objects[one], objects[other]) || liesIn(objects[other], objects[one]));
}

void Memory::forgetAliasesOf(ObjectId object) {
  if ((!objects[object].hasEscaped && !objects[object].isGlobal) || objects[object].kind == Kind::Device) return;
  std::vector<ObjectId> others = escaped;
  if (objects[object].kind == Kind::Foreign) others.insert(others.end(), globals.begin(), globals.end());
  steps += others.size() / 4;
  for (const ObjectId other : others)
    if (mayOverlap(object, other)) disturb(other);
}

void Memory::forget(const Term &address, std::optional<uint64_t> bytes, Origin origin) {
  const std::vector<Target> targets = resolve(address);
  for (const Target &target : targets) {
    if (objects[target.object].kind == Kind::Constant) continue;
    forgetAliasesOf(target.object);
    if (bytes.value_or(0) == 0 || !target.offset) {
      forgetObject(target.object, origin);
      continue;
    }
    Contents &contents = edit(target.object);
    const auto [first, last] = overlapping(contents.cells, *target.offset, *bytes);
    for (auto cell = first; cell != last; ++cell) escape(cell->second.value);
    erase(contents, *target.offset, *bytes);
    // The epoch is also that of the object's other bytes.
    contents.epoch = newEpoch(*target.offset == kZeroOffset ? origin : Origin::Untracked);
  }
}

void Memory::forgetAlone(const Term &address) { forgetObject(objectOf(*address.value()), Origin::Untracked); }

void Memory::forgetEscaped() {
  steps += escaped.size() / 2;
  // An escaped object's pointers have escaped already, so the list does not grow here.
  for (const ObjectId object : std::vector(escaped)) disturb(object);
}

void Memory::forgetPointees(const Term &address) {
  std::vector<Term> values;
  for (const Target &target : resolve(address))
    for (const Contents contents = contentsIn(state, target.object); const auto &[offset, cell] : contents.cells)
      values.push_back(cell.value);
  forEachSubterm(values, [&](const Term &part) {
    if (part.value() && isKnown(part) && !isHidden(part)) forget(part);
  });
}

void Memory::lendObject(ObjectId object) {
  const bool isRemembered = objects[object].kind == Kind::Variable || objects[object].kind == Kind::Foreign;
  if (isRemembered && !std::exchange(objects[object].isLent, true)) lent.push_back(object);
}

void Memory::lend(const Term &pointer) {
  for (const Alternative &one : choicesOf(pointer)) {
    const Term base = baseOf(one.value);
    if (isKnown(one.value))
      lendObject(resolveOne(one.condition, one.value).object);
    else if (!base.value() && lentPointers.insert(base).second)
      for (const ObjectId object : objectsByBase[base]) lendObject(object);
  }
}

void Memory::forgetLent() {
  steps += lent.size() / 2;
  for (const ObjectId object : std::vector(lent)) forgetObject(object, Origin::Untracked);
}

void Memory::escape(const Term &value) {
  if (value.width() != 64 || value.op() == Op::Symbol) return;
  forEachSubterm({&value, 1}, [&](const Term &part) {
    const uint64_t bits = part.value().value_or(0);
    if (!isAddress(bits) || objectOf(bits) >= objects.size()) return;
    const ObjectId object = objectOf(bits);
    if (objects[object].kind == Kind::Hidden || std::exchange(objects[object].hasEscaped, true)) return;
    if (objects[object].kind == Kind::Code)
      escapedCode.push_back(addressOf(object));
    else if (objects[object].kind != Kind::Device)
      escaped.push_back(object);
    escapeContents(addressOf(object));
  });
}

void Memory::escapeContents(const Term &address) {
  for (const Target &target : resolve(address))
    if (const auto found = state.objects.find(target.object); found != state.objects.end())
      for (const auto &[offset, cell] : found->second->cells) escape(cell.value);
}

std::vector<Term> Memory::escapeData(const Term &address) {
  std::vector<Term> values, code;
  for (const Target &target : resolve(address))
    for (const Contents contents = contentsIn(state, target.object); const auto &[offset, cell] : contents.cells)
      values.push_back(cell.value);
  forEachSubterm(values, [&](const Term &part) {
    if (!part.value() || !isKnown(part) || objectOf(*part.value()) >= objects.size()) return;
    objects[objectOf(*part.value())].kind == Kind::Code ? code.push_back(part) : escape(part);
  });
  return code;
}

Contents Memory::merge(const Term &condition, const Contents &ifTrue, const Contents &ifFalse) {
  Contents merged{.epoch = ifTrue.epoch == ifFalse.epoch ? ifTrue.epoch : epochAfter(ifTrue.epoch, ifFalse.epoch)};
  for (const Contents *side : {&ifTrue, &ifFalse}) {
    for (const auto &[offset, cell] : side->cells) {
      const unsigned bytes = bytesOf(cell);
      const auto [first, last] = overlapping(merged.cells, offset, bytes);
      if (first != last) {
        if (first->first != offset || bytesOf(first->second) != bytes) merged.epoch = newEpoch(Origin::Untracked);
        continue;
      }
      const Term one = read(ifTrue, offset, bytes, *cell.label), other = read(ifFalse, offset, bytes, *cell.label);
      merged.cells[offset] = {bounded(select(condition, one, other), *cell.label), cell.label};
    }
  }
  return merged;
}

void Memory::join(PathState other) {
  if (!other.isReachable) return;
  if (!state.isReachable) {
    state = std::move(other);
    return;
  }
  steps += state.objects.size() / 4;
  const auto [ownRest, otherRest] = std::ranges::mismatch(state.conditions, other.conditions);
  const bool partAtOnce =
      ownRest != state.conditions.end() && otherRest != other.conditions.end() && *ownRest == ~*otherRest;
  const Term own = allOf({ownRest, state.conditions.end()}), others = allOf({otherRest, other.conditions.end()});
  const Term isOther = partAtOnce ? *otherRest : others;
  state.conditions.erase(ownRest, state.conditions.end());
  std::erase_if(state.dereferenced,
                [&](const Term &pointer) { return std::ranges::count(other.dereferenced, pointer) == 0; });
  // Something must still tell these paths from those that join later.
  const Term either = own | others;
  state.assume(either.depth() <= kMaxTermDepth ? either : symbol(1, {"the path", Origin::Untracked, false, 1}));

  // An object that only one side has was made there, unless it was there all along.
  for (const auto &[object, contents] : state.objects)
    if (isEverywhere(object) && !other.objects.contains(object))
      other.objects[object] = std::make_shared<Contents>(contentsIn(other, object));
  for (auto &[object, contents] : other.objects) {
    const auto found = state.objects.find(object);
    if (found == state.objects.end() && !isEverywhere(object))
      state.objects[object] = contents;
    else if (found == state.objects.end() || found->second != contents)
      state.objects[object] = std::make_shared<Contents>(merge(isOther, *contents, contentsIn(state, object)));
  }
}

bool Memory::widenObject(ObjectId object, Contents &head, const Contents &next, LoopEffects &effects) {
  bool hasChanged = false;
  if (next.epoch != head.epoch && effects.objects.insert(object).second) {
    head.epoch = epochAfter(head.epoch, next.epoch);
    hasChanged = true;
  }
  const Contents before = head;
  for (const Contents *side : {&before, &next}) {
    for (const auto &[offset, cell] : side->cells) {
      const Term first = read(before, offset, bytesOf(cell), *cell.label),
                 later = read(next, offset, bytesOf(cell), *cell.label);
      if (first == later) continue;
      escape(first);
      escape(later);
      if (!effects.cells.emplace(object, offset * (kMaxCellBytes + 1) + bytesOf(cell)).second) continue;
      erase(head, offset, bytesOf(cell));
      head.cells[offset] = {unknownLike(*cell.label, cell.value.width()), cell.label};
      hasChanged = true;
    }
  }
  return hasChanged;
}

bool Memory::widen(PathState &head, LoopEffects &effects) {
  if (!state.isReachable) return false;
  bool hasChanged = false;
  for (const auto &[object, next] : state.objects) {
    const auto found = head.objects.find(object);
    if (found == head.objects.end() ? !isEverywhere(object) : found->second == next) continue;
    Contents contents = contentsIn(head, object);
    // An object that is first seen in the loop counts only if the next round can reach it too.
    hasChanged |= widenObject(object, contents, *next, effects) && object < effects.objectCount;
    head.objects[object] = std::make_shared<Contents>(std::move(contents));
  }
  // What escaped late in one trip can be written early in the next.
  const size_t escapedCount = std::ranges::count_if(escaped, [&](ObjectId object) {
    return objects[object].kind == Kind::Variable && head.objects.contains(object);
  });
  return std::exchange(effects.escapedCount, escapedCount) != escapedCount || hasChanged;
}

std::vector<Counter> Memory::countersOf(const PathState &start, const PathState &head, const LoopEffects &effects) {
  std::vector<Counter> counters;
  if (!state.isReachable) return counters;
  for (const auto &[object, place] : effects.cells) {
    const uint64_t offset = place / (kMaxCellBytes + 1), bytes = place % (kMaxCellBytes + 1);
    const Contents atHead = contentsIn(head, object);
    const auto cell = atHead.cells.find(offset);
    if (objects[object].kind != Kind::Variable || cell == atHead.cells.end() || bytesOf(cell->second) != bytes)
      continue;
    const auto &[current, label] = cell->second;
    const Term step = read(contentsIn(state, object), offset, bytes, *label) - current;
    const Term first = read(contentsIn(start, object), offset, bytes, *label);
    if (current.op() == Op::Symbol && step.value().value_or(0) != 0 && !holdsAddress(first))
      counters.push_back(
          {addressOf(object) + (offset - kZeroOffset), label, first, current, toSigned(*step.value(), 8 * bytes)});
  }
  return counters;
}

} // namespace tilecheck::frontend::host
