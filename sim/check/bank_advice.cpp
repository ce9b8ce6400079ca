#include "tilecheck/check/bank_advice.h"

#include "tile_shape.h"
#include "tilecheck/core/arch.h"

#include <fmt/ranges.h>

#include <numeric>
#include <set>

namespace tilecheck::check {
namespace {

constexpr uint32_t kRowOfBanks = kBankCount * kBankBytes, kShortestRow = 32, kWidestAccess = 16;
/// Of the lengths that a flat index may give its rows, and of the layouts that are weighed for a part of the conflicts.
constexpr size_t kMaxPitches = 10, kMaxPartialCures = 6;

/// Another place for each byte of a tile whose rows have `pitch` bytes.
struct Layout {
  uint32_t pitch = 0;
  /// The bytes after each row; 0 for a swizzle.
  uint32_t padding = 0;
  /// A swizzle's column is `column ^ (row / rows % period * unit)`.
  uint32_t rows = 1, period = 1, unit = 0;

  uint32_t move(uint32_t byte) const {
    const uint32_t row = byte / pitch;
    return (byte ^ (row / rows % period * unit)) + row * padding;
  }
  /// Whether an aligned access of that width stays aligned and in one piece.
  bool keepsWhole(uint32_t bytes) const { return (pitch | padding | unit) % bytes == 0; }
};

/// Atomics on one word take turns in any layout.
BankSample withoutTurns(BankSample sample) {
  if (sample.operation == BankOperation::Atomic) sample.operation = BankOperation::Store;
  return sample;
}

template <class Visit> void forEachSample(const SiteTraffic &traffic, Visit visit) {
  if (traffic.worst) visit(*traffic.worst);
  for (const BankSample &sample : traffic.samples) visit(sample);
}

ByteRange rangeOf(const SiteTraffic &traffic) {
  ByteRange range = traffic.copied;
  forEachSample(traffic, [&](const BankSample &sample) {
    forEachLane(sample.lanes, [&](unsigned lane) { range.include(sample.offsets[lane], sample.bytes); });
  });
  return range;
}

/// The lengths of row that a request suggests: its lanes mostly step from row to row in groups of a power of two.
void addPitches(const BankSample &sample, std::vector<uint32_t> &pitches) {
  const unsigned first = firstLane(sample.lanes);
  const auto distanceTo = [&](unsigned lane) {
    return uint32_t(std::abs(int32_t(sample.offsets[lane] - sample.offsets[first])));
  };
  for (unsigned step = 1; first + step < kWarpSize; step *= 2)
    if (const uint32_t distance = hasLane(sample.lanes, first + step) ? distanceTo(first + step) : 0;
        distance >= kShortestRow && distance > step * sample.bytes) {
      pitches.push_back(distance);
      break;
    }
}

} // namespace

/// The accesses to one array, or to one part of a buffer that holds several.
class BankAdviser::Tile {
public:
  Tile(const Names &names, ViewId view, ViewId root, std::vector<const BankSite *> members, ByteRange range)
      : members(std::move(members)), names(names), range(range) {
    // The gravest first, as they refute most layouts at once; and then as in the source, which no compiler reorders.
    std::ranges::stable_sort(this->members, {}, [&](const BankSite *site) {
      return std::pair(site->traffic->worst ? -int(site->traffic->worst->degree) : 0, names.placeOf(site->op).line);
    });
    std::vector<uint32_t> ops;
    for (const BankSite *site : this->members) {
      ops.push_back(site->op);
      noteDemands(*site);
    }
    shape = shapeOf(view, ops, names);
    widestPart = std::max(widestPart, std::bit_ceil(shape.elementBytes));
    widest = std::max(widest, widestPart);
    const bool hasOwnStart = view != kNoView && shape.rowBytes != 0 && !names.views[view].varies;
    origin = hasOwnStart ? names.views[view].base : range.begin / kWidestAccess * kWidestAccess;
    if (root != kNoView && !names.views.array(root).isDynamic) {
      origin = std::max<int64_t>(origin, names.views[root].base);
      room = kDefaultSharedBytes - std::min(kDefaultSharedBytes, names.kernel.staticSharedBytes);
    }
    listLayouts();
    padding = firstCure(paddings);
    if (!padding || hasMatrices) swizzle = firstCure(swizzles);
  }

  int64_t advise(const BankSite &site, Finding &finding) const {
    std::optional<Layout> best = padding ? padding : swizzle;
    std::set<unsigned> linesLeft;
    if (!best) best = bestForLineOf(site, linesLeft);
    if (!best) {
      finding.help = isFixedByHardware ? "a swizzled tensor map or wgmma decides this tile's layout: let the lanes of "
                                         "each phase take different columns of it"
                                       : "no padding or XOR swizzle removes this: let neighbouring lanes use "
                                         "neighbouring words";
      return 0;
    }
    finding.help = describe(*best);
    if (padding && swizzle) finding.help += "; or, with no more memory, " + describe(*swizzle);
    if (!linesLeft.empty())
      finding.help += fmt::format("; that takes fewer wavefronts in all, but leaves conflicts on line{} {}",
                                  linesLeft.size() > 1 ? "s" : "", fmt::join(linesLeft, ", "));
    const BankSample after = moved(*site.traffic->worst, *best);
    finding.advised = describeRequest(after.operation, after.bytes, after.lanes, after.offsets);
    return padding && shape.rowBytes != 0 && !hasCopies ? padding->padding / shape.elementBytes : 0;
  }

  std::vector<const BankSite *> members;

private:
  struct Effect {
    bool hasConflict = false;
    double wavefronts = 0;
  };

  void noteDemands(const BankSite &site) {
    const std::string &mnemonic = names.kernel.info[site.op].mnemonic;
    const bool isCopy = !site.traffic->copied.isEmpty() && mnemonic.starts_with("cp.");
    const bool isTensorCopy = isCopy && mnemonic.find(".tensor") != std::string::npos;
    isFixedByHardware |= mnemonic.starts_with("wgmma") || (isTensorCopy && site.traffic->isCopySwizzled);
    hasCopies |= isCopy;
    hasTensorCopies |= isTensorCopy;
    // These two work out the addresses inside a row themselves.
    if (mnemonic.starts_with("wmma") || (isCopy && !isTensorCopy)) maySwizzle = false;
    if (mnemonic.starts_with("wmma") || isCopy) widestPart = kWidestAccess;
    forEachSample(*site.traffic, [&](const BankSample &sample) {
      widestPart = std::max<uint32_t>(widestPart, sample.partBytes);
      widest = std::max<uint32_t>(widest, sample.bytes);
      hasMatrices |= sample.operation == BankOperation::Matrix;
    });
  }

  std::vector<uint32_t> pitches() const {
    if (shape.rowBytes != 0) return {shape.rowBytes};
    std::vector<uint32_t> all, different;
    for (const BankSite *site : members)
      if (site->traffic->worst) addPitches(*site->traffic->worst, all);
    all.insert(all.end(), {kRowOfBanks, 2 * kRowOfBanks, 4 * kRowOfBanks, 8 * kRowOfBanks});
    for (const uint32_t pitch : all)
      if (different.size() < kMaxPitches && std::ranges::count(different, pitch) == 0) different.push_back(pitch);
    return different;
  }

  void addSwizzles(uint32_t pitch, uint32_t unit) {
    const uint32_t span = std::gcd(pitch, kRowOfBanks);
    if (!maySwizzle || unit >= span) return;
    // PTX ISA, "Swizzling modes": the XOR is with the number of the 128-byte line.
    if (hasTensorCopies) {
      if (span == pitch || span == kRowOfBanks) swizzles.push_back({pitch, 0, kRowOfBanks / span, span / unit, unit});
      return;
    }
    for (; unit < span; unit *= 2)
      for (uint32_t rows = 1; rows <= kWarpSize / 2; rows *= 2) swizzles.push_back({pitch, 0, rows, span / unit, unit});
  }

  /// First those that let the compiler go on joining neighbours.
  void listLayouts() {
    for (uint32_t step = widest; step >= widestPart && !isFixedByHardware; step /= 2)
      for (const uint32_t pitch : pitches()) {
        if (pitch % step != 0 || pitch % shape.elementBytes != 0) continue;
        const uint64_t rows = (range.end - origin + pitch - 1) / pitch;
        for (uint32_t bytes = step; bytes < kRowOfBanks && bytes <= pitch && !hasTensorCopies; bytes += step)
          if (rows * bytes <= room && bytes % shape.elementBytes == 0) paddings.push_back({pitch, bytes});
        if (step % shape.elementBytes == 0) addSwizzles(pitch, step);
      }
  }

  /// Where the layout takes joined accesses apart, their first part.
  BankSample moved(BankSample sample, const Layout &layout, uint32_t part = 0) const {
    if (!layout.keepsWhole(sample.bytes)) sample.bytes = sample.partBytes;
    forEachLane(sample.lanes, [&](unsigned lane) {
      sample.offsets[lane] = origin + layout.move(sample.offsets[lane] + part - origin);
    });
    return withoutTurns(sample);
  }

  /// With `stopsEarly`, the wavefronts are right only if there is no conflict.
  Effect effectOn(const SiteTraffic &traffic, const Layout &layout, bool stopsEarly) const {
    Effect effect;
    uint64_t before = 0, after = 0;
    forEachSample(traffic, [&](const BankSample &sample) {
      if (stopsEarly && effect.hasConflict) return;
      before += withoutTurns(sample).cost().wavefronts;
      const uint32_t width = layout.keepsWhole(sample.bytes) ? sample.bytes : sample.partBytes;
      for (uint32_t part = 0; part < sample.bytes; part += width) {
        const BankCost cost = moved(sample, layout, part).cost();
        after += cost.wavefronts;
        effect.hasConflict |= isConflict(cost);
      }
    });
    effect.wavefronts = before == 0 ? 0 : double(traffic.wavefronts) * double(after) / double(before);
    return effect;
  }

  double wavefrontsAsWritten() const {
    double sum = 0;
    for (const BankSite *site : members) sum += double(site->traffic->wavefronts);
    return sum;
  }

  std::optional<Layout> firstCure(std::span<const Layout> layouts) const {
    for (const Layout &layout : layouts) {
      double wavefronts = 0;
      const bool cures = std::ranges::none_of(members, [&](const BankSite *site) {
        const Effect effect = effectOn(*site->traffic, layout, true);
        wavefronts += effect.wavefronts;
        return effect.hasConflict;
      });
      if (cures && wavefronts < wavefrontsAsWritten()) return layout;
    }
    return std::nullopt;
  }

  /// Of the layouts that free one line of its conflicts, the one that saves the most, if any saves a tenth.
  std::optional<Layout> bestForLineOf(const BankSite &own, std::set<unsigned> &linesLeft) const {
    const auto lineOf = [&](const BankSite *site) { return names.placeOf(site->op).line; };
    std::optional<Layout> best;
    double fewest = 0.9 * wavefrontsAsWritten();
    for (const std::vector<Layout> *layouts : {&paddings, &swizzles}) {
      size_t weighed = 0;
      for (const Layout &layout : *layouts) {
        const auto spoilsLine = [&](const BankSite *site) {
          return lineOf(site) == lineOf(&own) && effectOn(*site->traffic, layout, true).hasConflict;
        };
        if (std::ranges::any_of(members, spoilsLine)) continue;
        double wavefronts = 0;
        std::set<unsigned> lines;
        for (const BankSite *site : members) {
          const Effect effect = effectOn(*site->traffic, layout, false);
          wavefronts += effect.wavefronts;
          if (effect.hasConflict) lines.insert(lineOf(site));
        }
        if (wavefronts < fewest) std::tie(best, fewest, linesLeft) = std::tuple(layout, wavefronts, lines);
        if (++weighed == kMaxPartialCures) break;
      }
    }
    return best;
  }

  std::string describe(const Layout &layout) const {
    const uint32_t element = shape.elementBytes, length = layout.pitch / element;
    const auto times = [&](uint32_t bytes) { return bytes == element ? "" : fmt::format(" * {}", bytes / element); };
    if (layout.padding != 0)
      return fmt::format("make the rows {} {} instead of {}{}{}", length + layout.padding / element, shape.noun, length,
                         shape.rowBytes != 0
                             ? ""
                             : fmt::format(", so that element i is at i + i / {}{}", length, times(layout.padding)),
                         hasCopies ? ", and give each row a bulk copy of its own" : "");

    const std::string rowGroup = layout.rows == 1 ? "row" : fmt::format("row / {}", layout.rows);
    const bool isSplit = hasTensorCopies && layout.pitch > kRowOfBanks;
    const std::string index =
        shape.rowBytes != 0 || isSplit
            ? fmt::format("[row][column] at [row][column ^ ({} % {}{})]", rowGroup, layout.period, times(layout.unit))
            : fmt::format("element i at i ^ (i / {} % {}{})", length * layout.rows, layout.period, times(layout.unit));
    if (!hasTensorCopies) return "keep " + index;
    const uint32_t span = layout.period * layout.unit;
    return fmt::format(
        "{}give the tensor map CU_TENSOR_MAP_SWIZZLE_{}B, align the tile to {} bytes, and find {}",
        isSplit ? fmt::format("split the tile into ones with rows of {} {}, ", span / element, shape.noun) : "", span,
        layout.period * kRowOfBanks, index);
  }

  const Names &names;
  ByteRange range;
  TileShape shape;
  uint32_t origin = 0;
  /// The bytes by which the tile may grow.
  uint64_t room = UINT64_MAX;
  /// The widest access that the source makes, and the widest once neighbours are joined.
  uint32_t widestPart = 1, widest = 1;
  bool hasMatrices = false, hasCopies = false, hasTensorCopies = false, isFixedByHardware = false, maySwizzle = true;
  /// What is tried, and the first of each that leaves no conflict.
  std::vector<Layout> paddings, swizzles;
  std::optional<Layout> padding, swizzle;
};

BankAdviser::BankAdviser(const Names &names, std::span<const BankSite> sites) : names(names), sites(sites) {}
BankAdviser::~BankAdviser() = default;

BankAdviser::Tile &BankAdviser::tileOf(const BankSite &site) {
  for (const std::unique_ptr<Tile> &tile : tiles)
    if (std::ranges::count(tile->members, &site) != 0) return *tile;
  ByteRange range = rangeOf(*site.traffic);
  const ViewId root = names.views.rootOf(site.view, int32_t(range.begin));
  const ViewId view = site.view != kNoView && !names.views[site.view].varies ? site.view : root;
  // A declared array is one tile. In any other memory, a tile is what overlapping accesses reach.
  if (view == root && root != kNoView && !names.views.array(root).isDynamic &&
      shapeOf(root, {&site.op, 1}, names).rowBytes != 0)
    range = names.views.bytesOf(root);

  std::vector<std::pair<const BankSite *, ByteRange>> others;
  for (const BankSite &other : sites) others.emplace_back(&other, rangeOf(*other.traffic));
  std::vector<const BankSite *> members;
  const auto joins = [&](const std::pair<const BankSite *, ByteRange> &other) {
    const auto &[member, reached] = other;
    if (reached.begin >= range.end || reached.end <= range.begin) return false;
    range.include(reached.begin, reached.end - reached.begin);
    members.push_back(member);
    return true;
  };
  while (std::erase_if(others, joins) != 0) continue;
  return *tiles.emplace_back(std::make_unique<Tile>(names, view, root, std::move(members), range));
}

int64_t BankAdviser::advise(const BankSite &site, Finding &finding) {
  if (isConflict(withoutTurns(*site.traffic->worst).cost())) {
    const int64_t padding = tileOf(site).advise(site, finding);
    if (finding.advised || site.traffic->worst->operation != BankOperation::Atomic) return padding;
  }
  finding.help = "spread the updates over several copies of the data";
  return 0;
}

} // namespace tilecheck::check
