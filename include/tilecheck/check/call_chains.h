#pragma once

#include "tilecheck/core/finding.h"

#include <span>

namespace tilecheck::check {

/// Tells the user's own frames of a call chain from those of libraries.
class ChainReader {
public:
  /// `libraryFolders` are those besides the well-known ones. `fallback` is the kernel's place, and stands in for a
  /// chain that is empty.
  ChainReader(std::vector<std::string> libraryFolders, Place fallback)
      : libraryFolders(std::move(libraryFolders)), fallback(std::move(fallback)) {}

  /// The innermost frame outside the libraries, or else the outermost.
  const Place &userPlace(std::span<const Place> chain) const;
  /// The frames from that one outwards.
  std::span<const Place> userFrames(std::span<const Place> chain) const { return chain.subspan(userFrame(chain)); }
  /// "line 5", with its file if that is not the kernel's.
  std::string describeLine(const Place &place) const { return tilecheck::describeLine(place, fallback); }
  /// Adds the innermost library frame, and the calls that lead to the user's place.
  void addFrames(Finding &finding, std::span<const Place> chain) const;
  /// Adds `message` at the user's place, and the calls that lead there.
  void addNote(Finding &finding, std::span<const Place> chain, std::string message) const;

private:
  size_t userFrame(std::span<const Place> chain) const;
  void addCallers(Finding &finding, std::span<const Place> chain) const;

  std::vector<std::string> libraryFolders;
  Place fallback;
};

} // namespace tilecheck::check
