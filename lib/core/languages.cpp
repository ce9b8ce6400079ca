#include "tilecheck/core/languages.h"

#include "tilecheck/core/libraries.h"

namespace tilecheck {
namespace {

constexpr SourceLanguage kLanguages[] = {
    {.blockBarrier = "__syncthreads()",
     .warpBarrier = "__syncwarp()",
     .clusterBarrier = "cluster.sync()",
     .dynamicBytes = "the launch's third argument"},
    {.extension = ".py",
     .blockBarrier = "cuda.syncthreads()",
     .warpBarrier = "cuda.syncwarp()",
     .clusterBarrier = "a barrier of the cluster",
     .dynamicBytes = "the launch's fourth value",
     .overlapAdvice = "every cuda.shared.array(0, ...) starts at the same byte: slice each so that it starts where the "
                      "one before ends"},
    {.extension = ".jl",
     .blockBarrier = "sync_threads()",
     .warpBarrier = "sync_warp()",
     .clusterBarrier = "a barrier of the cluster",
     .dynamicBytes = "shmem",
     .overlapAdvice = "every dynamic array starts at the same byte unless it is given an offset: pass the sizeof of "
                      "those before it"},
    {.headerFolder = "alpaka",
     .mainHeader = "alpaka.hpp",
     .blockBarrier = "alpaka::syncBlockThreads(acc)",
     .warpBarrier = "__syncwarp()",
     .clusterBarrier = "cluster.sync()",
     .dynamicBytes = "the result of BlockSharedMemDynSizeBytes",
     .overlapAdvice = "give each declareSharedVar its own ID, such as __COUNTER__, and each pointer from "
                      "getDynSharedMem its own offset"},
};

bool isWrittenIn(const SourceLanguage &language, const std::string &file) {
  if (!language.extension.empty()) return file.ends_with(language.extension);
  const std::string library = libraryFolderOf(file).value_or("");
  return !language.headerFolder.empty() && library.substr(library.rfind('/') + 1) == language.headerFolder;
}

} // namespace

std::span<const SourceLanguage> allLanguages() { return kLanguages; }

const SourceLanguage &languageOf(std::span<const Place> chain) {
  for (const Place &frame : chain)
    for (const SourceLanguage &language : kLanguages)
      if (isWrittenIn(language, frame.file)) return language;
  return kLanguages[0];
}

} // namespace tilecheck
