// Turns a function of one lane into a handler for a warp, once for each vector target. Include lanewise.h instead.
#include "vector/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tilecheck::exec::HWY_NAMESPACE {

template <class T> struct Input {
  HWY_INLINE explicit Input(const std::byte *slot) : values(reinterpret_cast<const Stored<T> *>(slot)) {}
  HWY_INLINE T operator[](unsigned lane) const { return fromStored<T>(values[lane]); }
  const Stored<T> *values;
};

template <> struct Input<bool> {
  HWY_INLINE explicit Input(const std::byte *slot) : lanes(*reinterpret_cast<const LaneMask *>(slot)) {}
  HWY_INLINE bool operator[](unsigned lane) const { return (lanes & 1U << lane) != 0; }
  LaneMask lanes;
};

/// Idle lanes are computed too, which lets the compiler vectorise the loop; so `Function` must take any value.
template <auto Function, class Result, class... Arguments, size_t... Index>
HWY_INLINE void runLanes(Result (*)(Arguments...), std::index_sequence<Index...>, const Op &op, Warp &warp,
                         LaneMask lanes) {
  // A comparison is quickest in the width of what it compares.
  using Word = Stored<
      std::conditional_t<std::is_same_v<Result, bool>, std::tuple_element_t<0, std::tuple<Arguments...>>, Result>>;
  forEachWarpsSlots<sizeof...(Index)>(op, warp, [lanes](std::byte *output, const auto &slots) HWY_ATTR {
    const std::tuple<Input<Arguments>...> inputs{Input<Arguments>(slots[Index])...};
    alignas(64) Lanes<Word> results;
    if constexpr (std::is_same_v<Result, bool>) {
      for (unsigned lane = 0; lane < kWarpSize; ++lane)
        results[lane] = Function(std::get<Index>(inputs)[lane]...) ? ~Word{0} : 0;
      commitPredicate(output, lanesWithTopBit(results.data()), lanes);
    } else {
      for (unsigned lane = 0; lane < kWarpSize; ++lane)
        results[lane] = toStored(Function(std::get<Index>(inputs)[lane]...));
      commit(reinterpret_cast<Word *>(output), results.data(), lanes);
    }
  });
}

template <auto Function> HWY_FLATTEN void runLanewise(const Op &op, Warp &warp, LaneMask lanes) {
  runLanes<Function>(Function, std::make_index_sequence<Signature<decltype(Function)>::kArity>(), op, warp, lanes);
}

} // namespace tilecheck::exec::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
