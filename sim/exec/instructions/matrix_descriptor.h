// How `wgmma` and `tcgen05` name a matrix in shared memory.
#pragma once

#include "instructions/bulk_transfer.h"

namespace tilecheck::exec {

/// A matrix in shared memory, in lines of `span` bytes. Its rows are those of A or the columns of B.
class Descriptor {
public:
  explicit Descriptor(uint64_t bits)
      : start(field(bits, 0)),
        leading(field(bits, 16)),
        stride(field(bits, 32)),
        firstLine(bits >> 49 & 7),
        span(bits >> 62 == 0 ? kPieceBytes : 256 >> (bits >> 62)) {}

  /// The first or the second 16 bytes of a row.
  uint32_t pieceOfRow(unsigned row, unsigned half) const {
    return at(row / 8 * stride + row % 8 * span + half * (span == kPieceBytes ? leading : kPieceBytes));
  }

  /// Where rows are contiguous: as many as a piece holds, at one k.
  uint32_t pieceOfRows(unsigned rowBlock, unsigned k) const {
    if (span == kPieceBytes) return at(rowBlock * stride + k / 8 * leading + k % 8 * span);
    const unsigned along = rowBlock * kPieceBytes;
    return at((along >> std::countr_zero(span)) * leading + (along & (span - 1)) + k / 8 * stride + k % 8 * span);
  }

  /// The eight pieces of a core matrix, by one of the two above. They lie one line apart before the swizzle.
  [[gnu::always_inline]] void findCore(bool isTransposed, unsigned rowBlock, unsigned half, uint32_t *pieces) const {
    const uint32_t first = isTransposed ? pieceOfRows(rowBlock, 8 * half) : pieceOfRow(8 * rowBlock, half);
    // The swizzle undoes itself.
    const uint32_t plain = swizzled(first, span, firstLine), line = span, skipped = firstLine;
    for (uint32_t at = 0, shift = std::countr_zero(line); at < 8; ++at)
      pieces[at] = swizzled(plain + (at << shift), line, skipped);
  }

  /// The distance from each piece of a core matrix to that of the next eight rows, if it is the same for all.
  std::optional<uint32_t> distanceOfCores(bool isTransposed) const {
    const bool keepsSwizzle = span == kPieceBytes || (!isTransposed && stride % (8 * span) == 0);
    return keepsSwizzle ? std::optional(stride) : std::nullopt;
  }

private:
  static uint32_t field(uint64_t bits, unsigned shift) { return (bits >> shift & 0x3fff) * kPieceBytes; }
  uint32_t at(uint32_t offset) const { return swizzled(start + offset, span, firstLine); }

  uint32_t start, leading, stride, firstLine, span;
};

} // namespace tilecheck::exec
