#pragma once

#include "tilecheck/core/finding.h"

namespace tilecheck {

/// How a language, or a library that stands between the user and CUDA, spells what the advice asks for.
struct SourceLanguage {
  /// Its code is known by the extension of its files, or by being called from a library with these headers.
  std::string_view extension, headerFolder, mainHeader;
  std::string_view blockBarrier, warpBarrier, clusterBarrier;
  /// Where a launch gives its dynamic shared memory.
  std::string_view dynamicBytes;
  /// How to keep two views apart; empty where pointers and offsets do it.
  std::string_view overlapAdvice;
};

/// CUDA C++ comes first.
std::span<const SourceLanguage> allLanguages();

/// The language of the code at a call chain.
const SourceLanguage &languageOf(std::span<const Place> chain);

} // namespace tilecheck
