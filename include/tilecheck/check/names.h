#pragma once

#include "tilecheck/check/call_chains.h"
#include "tilecheck/check/fault.h"
#include "tilecheck/check/view_table.h"
#include "tilecheck/core/languages.h"

#include <memory>

namespace tilecheck::check {

/// "reads", "atomically updates".
std::string_view verbOf(exec::AccessKind kind, bool isAsync);
inline std::string_view verbOf(const ThreadAccess &access) { return verbOf(access.kind, access.isAsync); }

/// What the user calls the lines, threads and memory of one cluster. A rule's wording is written once, over these.
/// What it is made from must outlive it. Not thread-safe.
class Names {
public:
  /// The names that PTX keeps.
  Names(const exec::Kernel &kernel, const LaunchShape &shape, const ChainReader &chains);
  /// Those of the source. The column of each op's place in `kernel` is 1 + an index into `sourceChains`.
  Names(const exec::Kernel &kernel, const LaunchShape &shape, const ChainReader &chains, ViewTable views,
        std::span<const source::CallChain> sourceChains);

  /// An index into the source's chains; nothing for an op that stands for no source.
  std::optional<uint32_t> chainIndexOf(uint32_t op) const;
  std::span<const Place> chainOf(uint32_t op) const;
  const Place &placeOf(uint32_t op) const { return chains.userPlace(chainOf(op)); }
  /// "line 5", with its file if that is not the kernel's.
  std::string lineOf(uint32_t op) const { return chains.describeLine(placeOf(op)); }
  /// The places of two ops in the innermost function of the user's that both are in.
  std::pair<Place, Place> placesInOneFunction(uint32_t one, uint32_t other) const;
  const SourceLanguage &languageAt(uint32_t op) const;

  /// "thread 5" or "thread (5,2)"; in a cluster, with its block.
  std::string describeThread(const ThreadAccess &access) const;
  /// The same, with " of block 2" unless that is the first.
  std::string describeThreadOfBlock(const ThreadAccess &access) const;
  std::string describeElement(const ThreadAccess &access) const {
    return views.describeElement(access.view, access.offset);
  }
  /// "thread 5 of block 2 reads tile[5]".
  std::string describeAccess(const ThreadAccess &access) const;
  /// The name of the view that the access goes through, or else of the array that it reaches.
  std::string nameOf(const ThreadAccess &access) const;
  /// Without quotes, and empty for no view.
  std::string plainNameOf(ViewId view) const { return view == kNoView ? "" : views.source(view).name; }
  Access sideOf(const ThreadAccess &access) const;

  /// An error at the place of `access`, with its frames and witness.
  Fault faultAt(const Rule &rule, const ThreadAccess &access, const ThreadAccess &other, std::string message) const;
  /// Adds `message` at the op's place, and the calls that lead there.
  void addNote(Fault &fault, uint32_t op, std::string message) const {
    chains.addNote(fault.finding, chainOf(op), std::move(message));
  }

private:
  Dim3 blockOf(const ThreadAccess &access) const;

  /// Null for the names of the source.
  std::shared_ptr<const SymbolViews> symbols;
  std::span<const source::CallChain> sourceChains;

public:
  const exec::Kernel &kernel;
  const ChainReader &chains;
  ViewTable views;
  /// These two follow the cluster that runs. The index is that of its first block.
  LaunchShape shape;
  Dim3 blockIndex{0, 0, 0};
};

} // namespace tilecheck::check
