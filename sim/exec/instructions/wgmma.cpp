// `wgmma`, and the two instructions that give warps their roles: `setmaxnreg` and `elect`.
//
// Each warp computes its sixteen rows when it issues a product. A group of products belongs to the whole warpgroup:
// one warp's wait ends the reads of all four, which is why programs let a single thread hand a stage back. So the
// observer is told that the reads complete on an mbarrier which stands for their group.
#include "instructions/matrix_descriptor.h"
#include "instructions/memory_order.h"
#include "instructions/mma.h"
#include "instructions/table.h"
#include "repeat/track.h"

#include <fmt/format.h>
#include <hwy/aligned_allocator.h>

namespace tilecheck::exec {
namespace {

constexpr unsigned kGroupWarps = 4, kWarpRows = 16;
/// Groups this far apart share their stand-in mbarrier, whose address is beyond any shared memory.
constexpr uint32_t kStandInsPerWarpgroup = 16, kFirstStandIn = 1U << 31;

/// The hardware reads B once for the four warps. So does the first of them to issue a product here.
struct UnpackedFactor {
  /// The product's op, its number among a warp's, and its descriptor of B.
  std::tuple<const Op *, uint64_t, uint64_t> product;
  hwy::AlignedVector<float> values;
};

struct WarpProducts {
  uint64_t issued = 0;
  /// Counts of groups. `published` and `factors` are kept by the warpgroup's first warp.
  uint64_t committed = 0, awaited = 0, acquired = 0, published = 0;
  bool isWaiting = false;
  std::array<UnpackedFactor, 8> factors;
};

struct ClusterProducts {
  explicit ClusterProducts(const Cluster &cluster) : warps(cluster.allWarps().size()) {}
  std::vector<WarpProducts> warps;
};

WarpProducts &productsOf(const Warp &warp) { return warp.cluster->state<ClusterProducts>().warps[warp.index]; }

SyncObject standInFor(const Warp &warp, uint64_t group) {
  const uint32_t firstWarp = warp.index - warp.indexInBlock % kGroupWarps;
  return {SyncObject::Kind::Mbarrier,
          kFirstStandIn + firstWarp * kStandInsPerWarpgroup + group % kStandInsPerWarpgroup};
}

/// Op::variant. The inputs are a dummy address, whether to keep the sums, B's descriptor, A's descriptor or registers,
/// the sums, and the member mask.
struct Sources {
  bool hasDescriptorOfA = false, transposesA = false, transposesB = false, unused = false;
};

/// Eight pieces in a row are one core matrix, which the banks serve in one phase.
unsigned rowOf(unsigned piece) { return piece / 16 * 8 + piece % 8; }
unsigned halfOf(unsigned piece) { return piece / 8 % 2; }

uint32_t addressOfPiece(const Descriptor &matrix, bool isTransposed, unsigned firstRow, unsigned piece) {
  return isTransposed ? matrix.pieceOfRows(firstRow / 8 + piece / 16, piece % 16)
                      : matrix.pieceOfRow(firstRow + rowOf(piece), halfOf(piece));
}

/// The words that registers would hold of the core matrices of some rows: two for each eight rows, along k.
class Cores {
public:
  /// Without `needsValues`, it only tells the observer.
  Cores(MemoryRequest &request, const Descriptor &matrix, bool isTransposed, unsigned firstRow, unsigned rows,
        bool needsValues)
      : count(rows / 4) {
    constexpr unsigned kCoresAtOnce = kWarpSize / kCorePieces;
    for (unsigned first = 0; first < count; first += kCoresAtOnce) {
      const unsigned taken = std::min(kCoresAtOnce, count - first);
      const LaneMask lanes = kAllLanes >> (kWarpSize - taken * kCorePieces);
      for (unsigned at = 0; at < taken; ++at)
        matrix.findCore(isTransposed, firstRow / 8 + (first + at) / 2, at % 2, &request.offsets[at * kCorePieces]);
      locateSharedAddresses(request, lanes);
      if (!needsValues) continue;
      if (request.lanes != lanes) std::fill_n(&words[first], taken, Lanes<uint32_t>{});
      request.places().read<kPieceBytes>(reinterpret_cast<std::byte *>(&words[first]));
    }
    if (needsValues) finish(isTransposed);
  }

  /// In a script, whose addresses are known to be valid.
  Cores(const Warp &warp, const Descriptor &matrix, bool isTransposed, unsigned firstRow, unsigned rows)
      : count(rows / 4) {
    const std::byte *const shared = warp.cluster->shared() + warp.block->sharedOrigin;
    const std::optional<uint32_t> distance = matrix.distanceOfCores(isTransposed);
    // The cores of one half of k that one set of pieces serves.
    const unsigned run = distance ? count : 2;
    for (uint32_t first = 0, base = warp.cluster->kernel.sharedBase; first < count; first += run)
      for (unsigned half = 0; half < 2; ++half) {
        std::array<uint32_t, kCorePieces> pieces;
        matrix.findCore(isTransposed, firstRow / 8 + first / 2, half, pieces.data());
        const std::byte *from = shared - base;
        for (unsigned at = first + half; at < first + run; at += 2, from += distance.value_or(0)) {
#pragma GCC unroll 8
          for (unsigned piece = 0; piece < kCorePieces; ++piece)
            std::memcpy(&words[at][4 * piece], from + pieces[piece], kPieceBytes);
        }
      }
    finish(isTransposed);
  }

  FactorWords asB() const { return {starts.data(), count}; }
  /// For a warp's sixteen rows, whose blocks are numbered down first.
  std::array<const uint32_t *, 4> asA() const { return {starts[0], starts[2], starts[1], starts[3]}; }

private:
  static constexpr unsigned kMaxCores = kMaxProductColumns / 4, kCorePieces = 8;

  void finish(bool isTransposed) {
    for (unsigned at = 0; at < count; ++at) {
      starts[at] = words[at].data();
      if (isTransposed) transposeHalves(starts[at], words[at].data());
    }
  }

  const unsigned count;
  alignas(64) std::array<Lanes<uint32_t>, kMaxCores> words;
  std::array<const uint32_t *, kMaxCores> starts;
};

/// The place for the B of the warp's next product. True if that is still to unpack there.
std::pair<float *, bool> placeOfB(const Op &op, const Warp &warp, uint64_t descriptor, WarpProducts &own) {
  const auto form = std::bit_cast<ProductForm>(op.immediate);
  const uint64_t number = own.issued++;
  auto &factors = (&own - warp.indexInBlock % kGroupWarps)->factors;
  UnpackedFactor &factor = factors[number % factors.size()];
  const std::tuple product(&op, number, descriptor);
  if (std::exchange(factor.product, product) == product) return {factor.values.data(), false};
  factor.values.resize(std::max<size_t>(factor.values.size(), form.bRegisters() * kWarpSize * 32 / bitsOf(form.b)));
  return {factor.values.data(), true};
}

unsigned firstRowOf(const Warp &warp) { return warp.indexInBlock % kGroupWarps * kWarpRows; }

std::array<const uint32_t *, 4> heldA(const Op &op, const Warp &warp) {
  const auto held = [&](unsigned at) { return warp.lanes<uint32_t>(op.input(3 + at)); };
  return {held(0), held(1), held(2), held(3)};
}

void addProduct(const Op &op, Warp &warp, const std::array<const uint32_t *, 4> &a, const float *b, bool keepsSums) {
  multiply(std::bit_cast<ProductForm>(op.immediate), a, b, warp, keepsSums ? op.outputs() : std::span<const Operand>(),
           op.outputs());
}

void issueProduct(const Op &op, Warp &warp, LaneMask lanes) {
  requireWholeWarp(op, warp, lanes);
  const auto form = std::bit_cast<ProductForm>(op.immediate);
  const auto sources = std::bit_cast<Sources>(op.variant);
  // The warp reads as one, so any lane may stand for it.
  warp.cluster->observer.warpSynchronized(warp, lanes);
  MemoryRequest request(op, warp, AccessKind::Read, kPieceBytes);
  request.timing = Timing::Signalled;
  WarpProducts &own = productsOf(warp);
  request.mbarrier = standInFor(warp, own.committed).address;
  request.issuer = firstLane(lanes);
  request.banks = BankOperation::Matrix;

  const auto descriptorAt = [&](unsigned input) { return warp.read<uint64_t>(op.input(input), firstLane(lanes)); };
  std::optional<Cores> a;
  if (sources.hasDescriptorOfA)
    a.emplace(request, Descriptor(descriptorAt(3)), sources.transposesA, firstRowOf(warp), kWarpRows, true);
  const auto [b, isNew] = placeOfB(op, warp, descriptorAt(2), own);
  if (firstRowOf(warp) != 0) request.banks.reset();
  const Cores cores(request, Descriptor(descriptorAt(2)), sources.transposesB, 0, form.columnBlocks * 8, isNew);
  if (isNew) unpackB(form, cores.asB(), b);
  addProduct(op, warp, a ? a->asA() : heldA(op, warp), b, warp.read<bool>(op.input(1), firstLane(lanes)));
}

/// The mover of a RepeatPlan.
void issueProductAgain(const Op &op, Warp &warp, LaneMask) {
  const auto form = std::bit_cast<ProductForm>(op.immediate);
  const auto sources = std::bit_cast<Sources>(op.variant);
  const Step &step = *warp.step;
  const auto run = [&](const std::array<const uint32_t *, 4> &a) {
    const auto [b, isNew] = placeOfB(op, warp, step.input(2), productsOf(warp));
    if (isNew)
      unpackB(form, Cores(warp, Descriptor(step.input(2)), sources.transposesB, 0, form.columnBlocks * 8).asB(), b);
    addProduct(op, warp, a, b, step.input(1) != 0);
  };
  if (!sources.hasDescriptorOfA) return run(heldA(op, warp));
  run(Cores(warp, Descriptor(step.input(3)), sources.transposesA, firstRowOf(warp), kWarpRows).asA());
}

/// Lets each waiting warp go on whose groups all four have committed.
void wakeWaiters(const Warp &member) {
  const size_t first = member.indexInBlock - member.indexInBlock % kGroupWarps;
  // Without four warps nothing ever completes.
  if (first + kGroupWarps > member.block->warps.size()) return;
  const std::span<Warp> warps = member.block->warps.subspan(first, kGroupWarps);
  uint64_t committed = UINT64_MAX, &published = productsOf(warps[0]).published;
  for (const Warp &warp : warps) committed = std::min(committed, productsOf(warp).committed);
  Observer &observer = member.cluster->observer;
  for (Warp &warp : warps) {
    WarpProducts &own = productsOf(warp);
    if (!own.isWaiting || own.awaited > committed) continue;
    while (published < own.awaited) observer.published(standInFor(warp, published++));
    while (own.acquired < own.awaited) observer.acquired(warp, warp.live, standInFor(warp, own.acquired++));
    own.isWaiting = false;
    warp.wake(warp.live);
    warp.cluster->progressed = true;
  }
}

void commitGroup(const Op &op, Warp &warp, LaneMask lanes) {
  requireWholeWarp(op, warp, lanes);
  ++productsOf(warp).committed;
  wakeWaiters(warp);
}

void meet(const Op &op, Warp &warp, LaneMask lanes) { requireWholeWarp(op, warp, lanes); }

/// Waits for all but the latest `immediate` groups.
void waitForGroups(const Op &op, Warp &warp, LaneMask) {
  WarpProducts &own = productsOf(warp);
  own.awaited = own.committed - std::min<uint64_t>(own.committed, op.immediate);
  own.isWaiting = true;
  wakeWaiters(warp);
}

/// Reads the constants after `scale-d`, of which the types have different numbers.
Sources takeScalesAndTransposes(Decoder &decoder, ProductForm &form, bool hasDescriptorOfA) {
  size_t next = 4;
  const auto isNext = [&](int64_t yes, int64_t no) {
    const int64_t value = decoder.integer(decoder.operand(next++));
    if (value != yes && value != no) decoder.fail(fmt::format("operand {} must be {} or {}", next, no, yes));
    return value == yes;
  };
  Sources sources{hasDescriptorOfA};
  if (form.d == MatrixElement::S32) return sources;
  const bool negatesA = isNext(-1, 1), negatesB = isNext(-1, 1);
  if (negatesA != negatesB) form.twist = ProductForm::Twist::Negated;
  if (bitsOf(form.a) != 16) return sources;
  sources.transposesA = hasDescriptorOfA && isNext(1, 0);
  sources.transposesB = isNext(1, 0);
  return sources;
}

void decodeProduct(Decoder &decoder) {
  if (decoder.has("sp")) decoder.fail("sparse products are not supported");
  const MatrixShape shape = takeShape(decoder);
  const MatrixElement d = takeElement(decoder), a = takeElement(decoder), b = takeElement(decoder);
  if (bitsOf(a) < 8 || bitsOf(a) > 32) decoder.fail("this type of element is not supported");
  if (shape.m != kGroupWarps * kWarpRows || shape.k * bitsOf(a) != kProductWords * 32)
    decoder.fail("the shape is not supported for this type");
  ProductForm form = takeProductForm(decoder, {kWarpRows, shape.n, shape.k}, d, a, b, d);
  const Sources sources = takeScalesAndTransposes(decoder, form, decoder.parts(decoder.operand(1)).size() == 1);

  std::vector<Operand> inputs{decoder.source<bool>(3), decoder.source<uint64_t>(2)};
  if (sources.hasDescriptorOfA)
    inputs.push_back(decoder.source<uint64_t>(1));
  else
    std::ranges::copy(decoder.sources(decoder.operand(1), registerType(a), form.aRegisters()),
                      std::back_inserter(inputs));
  const std::vector<Operand> sums = decoder.destinations(decoder.operand(0), registerType(d), form.sumRegisters(d));
  inputs.insert(inputs.end(), sums.begin(), sums.end());
  // One op reads two matrices, so it has no single address that could be traced to an array.
  const Address anywhere{decoder.constant(0), 0, ptx::Space::Shared};
  DraftOp &draft = decoder.emitAccess(issueProduct, Role::Combine, anywhere, kPieceBytes, sums, std::move(inputs));
  draft.op.immediate = std::bit_cast<int64_t>(form);
  draft.op.variant = std::bit_cast<uint32_t>(sources);
  static constexpr Handler kMover = issueProductAgain;
  RepeatPlan &plan = draft.info.repeat;
  plan.movers = &kMover;
  plan.recordedInputs = sources.hasDescriptorOfA ? 4 : 3;
  draft.dataInputs = UINT64_MAX << plan.recordedInputs;
  gatherWarp(decoder, draft);
}

void decodeWgmma(Decoder &decoder) {
  enum Action : uint8_t { Product, Commit, Wait, Fence };
  decoder.ignore({"sync", "aligned"});
  const auto action = Action(decoder.requireOneOf({"mma_async", "commit_group", "wait_group", "fence"}));
  if (action == Product) return decodeProduct(decoder);
  gatherWarp(decoder, emitOrdering(decoder, action == Commit ? commitGroup : meet));
  if (action != Wait) return;
  const int64_t latest = decoder.integer(decoder.operand(0));
  Op &wait = emitOrdering(decoder, waitForGroups).op;
  wait.immediate = latest;
  wait.flow = Flow::Barrier;
}

/// A simulated thread has all the registers that it names.
void decodeSetMaxRegisters(Decoder &decoder) {
  decoder.ignore({"sync", "aligned", "u32"});
  decoder.requireOneOf({"inc", "dec"});
  const int64_t count = decoder.integer(decoder.operand(0));
  if (count < 24 || count > 256 || count % 8 != 0) decoder.fail("the count must be a multiple of 8 from 24 to 256");
}

/// The lowest member wins.
void elect(const Op &op, Warp &warp, LaneMask lanes) {
  LaneMask leaders = 0;
  forEachLane(lanes, [&](unsigned lane) {
    const unsigned leader = firstLane((warp.read<LaneMask>(op.input(), lane) & warp.participants) | 1U << lane);
    warp.write(op.output(0), lane, leader);
    leaders |= uint32_t(leader == lane) << lane;
  });
  warp.writePredicate(op.output(1), lanes, leaders);
}

void decodeElect(Decoder &decoder) {
  decoder.requireOneOf({"sync"});
  const std::vector<ptx::Operand> results = decoder.parts(decoder.operand(0));
  if (results.size() != 2) decoder.fail("expected the results 'lane|predicate'");
  const Operand members = decoder.source<uint32_t>(1);
  decoder
      .emit(elect,
            {decoder.destination(results[0], typeOf<uint32_t>()), decoder.destination(results[1], typeOf<bool>())},
            {members})
      .op.flow = Flow::Converge;
}

} // namespace

std::optional<Product> warpgroupProductOf(const Op &op, const Warp &warp) {
  if (op.run != issueProduct) return {};
  const auto form = std::bit_cast<ProductForm>(op.immediate);
  Product product = productOf(form);
  if (product.integerBits != 0) return {};
  if (!std::bit_cast<Sources>(op.variant).hasDescriptorOfA) product.a = op.inputs().subspan(3, form.aRegisters());
  if (warp.read<bool>(op.input(1), firstLane(warp.live))) product.c = op.outputs();
  return product;
}

std::vector<Fragment> wgmmaFragments(const WarpAccess &access, unsigned lane, unsigned byte) {
  const Op &op = *access.op;
  const Warp &warp = *access.warp;
  const std::optional<Product> product = warpgroupProductOf(op, warp);
  if (!product) return {};
  const auto sources = std::bit_cast<Sources>(op.variant);
  const uint32_t address = access.offsets[lane] - warp.block->sharedOrigin + warp.cluster->kernel.sharedBase;
  const auto findRow = [&](const Operand &descriptor, bool isTransposed, unsigned firstRow,
                           unsigned rows) -> std::optional<unsigned> {
    const Descriptor matrix(warp.read<uint64_t>(descriptor, *access.issuer));
    for (unsigned piece = lane; piece < 2 * rows; piece += kWarpSize)
      if (addressOfPiece(matrix, isTransposed, firstRow, piece) == address)
        return isTransposed ? piece / 16 * 8 + byte / 2 : rowOf(piece);
    return {};
  };
  if (sources.hasDescriptorOfA)
    if (const auto row = findRow(op.input(3), sources.transposesA, firstRowOf(warp), kWarpRows))
      return product->sumsOfRow(*row);
  const auto column = findRow(op.input(2), sources.transposesB, 0, product->columnBlocks * 8);
  return column ? product->sumsOfColumn(*column) : std::vector<Fragment>();
}

InstructionFamily wgmmaInstructions() {
  static constexpr InstructionEntry kEntries[] = {
      {"wgmma", decodeWgmma}, {"setmaxnreg", decodeSetMaxRegisters}, {"elect", decodeElect}};
  return kEntries;
}

} // namespace tilecheck::exec
