#pragma once

#include "tensor_maps.h"
#include "tilecheck/frontend/marked_kernel.h"

#include <bitset>
#include <unordered_map>

namespace tilecheck::analysis {

/// What a trial's loads find in global memory.
enum class DataPattern {
  Small, ///< Random integers below 8, and fractions between 0 and 1.
  Bytes, ///< The same, but a single byte takes every value that its type admits.
  Wide,  ///< Other small integers, and floating-point numbers of both signs up to 1,000.
  Zeros,
  Ones,
  Lengths,  ///< One number, of a few blocks' worth of elements.
  Offsets,  ///< Ascending by that number, as the starts of rows do.
  Sorted,   ///< Ascending slowly.
  Steps,    ///< Ascending by a few.
  Distinct, ///< Each element's index, with neighbours swapped.
  Extreme,  ///< Numbers of both signs up to a million.
  Indices,  ///< Random integers below 64.
};

/// Global memory in which every address exists. A value is made up when it is first loaded, to suit the type that the
/// kernel takes it for. For one thread at a time.
class MadeUpMemory : public exec::GlobalMemory {
public:
  /// The address of the buffer behind the `index`th pointer argument. Buffers lie far apart.
  static uint64_t bufferAddress(uint64_t index);

  /// Forgets all that was made up or stored.
  void reset(DataPattern next);
  void restoreOnReset(const exec::Region &variable);
  std::optional<exec::Region> find(uint64_t address) override;
  void completeTensorMap(uint64_t address, unsigned rank, exec::TensorMap &map) override {
    tensorMaps->complete(address, rank, map);
  }
  /// Makes up the elements at `address` that nothing has touched yet. Call it before a load or a store.
  void touch(uint64_t address, unsigned bytes, unsigned elementBytes, frontend::LoadKind kind);

  /// Those of the trial that runs.
  TensorMaps *tensorMaps = nullptr;
  /// Whether a single byte was made up since the last reset.
  bool hasMadeUpBytes = false;

private:
  static constexpr uint64_t kPageBytes = 512;
  struct Page {
    alignas(32) std::array<std::byte, kPageBytes> bytes{};
    std::bitset<kPageBytes> touched;
  };

  Page &pageAt(uint64_t address);
  uint64_t makeUp(uint64_t address, unsigned bytes, frontend::LoadKind kind) const;

  DataPattern pattern = DataPattern::Small;
  std::unordered_map<uint64_t, Page> pages;
  /// What the module's variables held at first.
  std::map<std::byte *, std::vector<std::byte>> originals;
  uint64_t lastNumber = 0;
  Page *lastPage = nullptr;
};

} // namespace tilecheck::analysis
