#include "instructions/indivisible.h"
#include "instructions/memory_order.h"
#include "instructions/table.h"
#include "vector/transfer.h"

#include <atomic>

namespace tilecheck::exec {
namespace {

/// The elements that `ld` or `st` moves.
struct Shape {
  const ptx::Type *type = nullptr;
  unsigned count = 1;

  unsigned elementBytes() const { return type->bytes(); }
  unsigned bytes() const { return elementBytes() * count; }
  bool isSigned() const { return type->kind == ptx::Type::Kind::Signed; }
};

Shape takeShape(Decoder &decoder, ptx::Space space) {
  Shape shape{.count = decoder.takeVectorLength()};
  shape.type = &decoder.takeType();
  if (shape.type->bits == 128) shape = {&typeOf<uint64_t>(), 2 * shape.count};
  const unsigned widest = space == ptx::Space::Shared || space == ptx::Space::Generic ? 16 : 32;
  if (shape.type->kind == ptx::Type::Kind::Predicate || shape.bytes() > widest) decoder.failOnType(*shape.type);
  return shape;
}

/// A load or store with a memory order is an atomic access, for races and for ordering. PTX lets a vector come apart,
/// but GPUs move 16 bytes at once, and CUB's scans count on that.
void accessInOrder(const Op &op, Warp &warp, LaneMask lanes) {
  const bool isLoad = op.role == Role::Load;
  const std::span<const Operand> elements = isLoad ? op.outputs() : op.inputs().subspan(1);
  const unsigned elementBytes = op.target >> 1;
  const unsigned unusedBits = (op.target & 1) != 0 ? 64 - 8 * elementBytes : 0;
  MemoryRequest request(op, warp, isLoad ? AccessKind::AtomicRead : AccessKind::Atomic, elementBytes * elements.size());
  request.banks = isLoad ? BankOperation::Load : BankOperation::Store;
  warp.cluster->progressed |= !isLoad;
  std::atomic_thread_fence(std::memory_order_seq_cst);
  while (lanes != 0) {
    lanes = locate(request, lanes);
    forEachLane(request.lanes, [&](unsigned lane) {
      alignas(16) std::array<std::byte, 32> whole;
      if (isLoad) loadIndivisibly(whole.data(), request.at(lane), request.bytes);
      std::byte *memory = whole.data();
      for (const Operand &element : elements) {
        uint64_t bits = isLoad ? 0 : warp.readBits(element, lane);
        if (isLoad)
          std::memcpy(&bits, memory, elementBytes);
        else
          std::memcpy(memory, &bits, elementBytes);
        if (isLoad && elementBytes == 8)
          warp.write(element, lane, bits);
        else if (isLoad)
          warp.write(element, lane, uint32_t(int64_t(bits << unusedBits) >> unusedBits));
        memory += elementBytes;
      }
      if (!isLoad) storeIndivisibly(request.at(lane), whole.data(), request.bytes);
      reportWordAccess(request, lane);
    });
  }
  std::atomic_thread_fence(std::memory_order_seq_cst);
}

void makeOrdered(DraftOp &draft, const Shape &shape, WordOrder order) {
  order.reads = draft.op.role == Role::Load;
  order.writes = !order.reads;
  draft.op.run = accessInOrder;
  draft.info.repeat.movers = nullptr;
  draft.op.variant = std::bit_cast<uint32_t>(order);
  draft.op.target = shape.elementBytes() << 1 | unsigned(shape.isSigned());
}

void decodeLoad(Decoder &decoder) {
  const bool isVolatile = decoder.takeOneOf({"volatile", "cv"}).has_value();
  const Scope scope = takeScope(decoder, isVolatile ? Scope::Device : Scope::None);
  const std::optional<WordOrder> order = takeMemoryOrder(decoder);
  const ptx::Space space = decoder.takeSpace();
  const Shape shape = takeShape(decoder, space);
  const Address address = decoder.address(decoder.operand(1), space);
  const std::vector<Operand> results = decoder.destinations(decoder.operand(0), *shape.type, shape.count);
  takeCacheHints(decoder);
  if (address.argument) {
    if (*address.argument + shape.bytes() > decoder.kernel.parameterBytes) decoder.fail("it reads past the arguments");
    for (unsigned at = 0; at < shape.count; ++at)
      decoder.emit(argumentHandler(shape.elementBytes(), shape.isSigned()), {results[at]}, {}, Role::Argument)
          .op.immediate = *address.argument + at * shape.elementBytes();
    return;
  }
  const auto [handler, movers, tapedMovers] =
      loadHandlers(shape.elementBytes(), shape.isSigned(), shape.count, address.space);
  DraftOp &load = decoder.emitAccess(handler, Role::Load, address, shape.bytes(), results, {});
  load.info.repeat.movers = movers;
  load.op.scope = scope;
  load.op.isVolatile = isVolatile;
  load.polls = isVolatile || order;
  load.plainBytes = load.polls ? 0 : shape.bytes();
  if (!load.polls) load.tapedMovers = tapedMovers;
  if (order) makeOrdered(load, shape, *order);
}

void decodeStore(Decoder &decoder) {
  const bool isVolatile = decoder.take("volatile");
  const Scope scope = takeScope(decoder, isVolatile ? Scope::Device : Scope::None);
  const std::optional<WordOrder> order = takeMemoryOrder(decoder);
  const ptx::Space space = decoder.takeSpace();
  const Shape shape = takeShape(decoder, space);
  const Address address = decoder.address(decoder.operand(0), space);
  const std::vector<Operand> values = decoder.sources(decoder.operand(1), *shape.type, shape.count);
  takeCacheHints(decoder);
  const auto [handler, movers, tapedMovers] = storeHandlers(shape.elementBytes(), shape.count, address.space);
  DraftOp &store = decoder.emitAccess(handler, Role::Store, address, shape.bytes(), {}, values);
  store.info.repeat.movers = movers;
  store.op.scope = scope;
  store.op.isVolatile = isVolatile;
  store.plainBytes = isVolatile || order ? 0 : shape.bytes();
  if (store.plainBytes != 0) store.tapedMovers = tapedMovers;
  if (order) makeOrdered(store, shape, *order);
}

/// There are no caches to fill.
void decodePrefetch(Decoder &decoder) {
  decoder.ignore({"L1", "L2", "L2::evict_last", "L2::evict_normal", "tensormap"});
  decoder.address(decoder.operand(0), decoder.takeSpace());
}

/// `applypriority` and `discard`. A discarded line may then hold anything, so also what it held.
void decodeLineHint(Decoder &decoder) {
  decoder.requireOneOf({decoder.instruction.opcode == "discard" ? "L2" : "L2::evict_normal"});
  decoder.address(decoder.operand(0), decoder.takeSpace());
  if (decoder.integer(decoder.operand(1)) != 128) decoder.fail("the size must be 128");
}

void decodeCreatePolicy(Decoder &decoder) {
  decoder.ignore({"fractional", "range", "cvt", "global", "L2", "L2::evict_last", "L2::evict_normal", "L2::evict_first",
                  "L2::evict_unchanged", "b64"});
  decoder.operand(decoder.operandCount() - 1);
  decoder.emitCopy(decoder.destination<uint64_t>(0), decoder.constant(0, Operand::Width::DoubleWord));
}

bool isPlain(const Decoder &decoder) { return !decoder.has("async") && !decoder.has("bulk"); }

} // namespace

InstructionFamily loadStoreInstructions() {
  static constexpr InstructionEntry kEntries[] = {{"ld", decodeLoad},
                                                  {"ldu", decodeLoad},
                                                  {"st", decodeStore, isPlain},
                                                  {"prefetch", decodePrefetch},
                                                  {"prefetchu", decodePrefetch},
                                                  {"createpolicy", decodeCreatePolicy},
                                                  {"applypriority", decodeLineHint},
                                                  {"discard", decodeLineHint}};
  return kEntries;
}

} // namespace tilecheck::exec
