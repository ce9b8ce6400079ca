#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <memory>
#include <vector>

namespace tilecheck::check {

/// Lines of a buffer, with a bit for each in the parts that have any.
class LineSet {
public:
  bool contains(uint64_t line) const {
    const uint64_t part = line / kPartLines;
    return part < parts.size() && parts[part] && ((*parts[part])[line % kPartLines / 64] >> line % 64 & 1) != 0;
  }

  /// False if it was there already.
  bool insert(uint64_t line) {
    uint64_t &word = partAt(line / kPartLines)[line % kPartLines / 64];
    const uint64_t before = word;
    word |= uint64_t{1} << line % 64;
    return word != before;
  }

  /// Calls `inBoth(line)` for those that were there already.
  template <class Visit> void insert(const LineSet &other, Visit inBoth) {
    for (size_t part = 0; part < other.parts.size(); ++part)
      for (size_t at = 0; other.parts[part] && at < kPartWords; ++at) {
        uint64_t &word = partAt(part)[at];
        const uint64_t added = (*other.parts[part])[at];
        for (uint64_t both = word & added; both != 0; both &= both - 1)
          inBoth(part * kPartLines + at * 64 + std::countr_zero(both));
        word |= added;
      }
  }

private:
  static constexpr size_t kPartWords = 128, kPartLines = 64 * kPartWords;
  using Part = std::array<uint64_t, kPartWords>;

  Part &partAt(size_t part) {
    if (part >= parts.size()) parts.resize(part + 1);
    if (!parts[part]) parts[part] = std::make_unique<Part>();
    return *parts[part];
  }

  std::vector<std::unique_ptr<Part>> parts;
};

} // namespace tilecheck::check
