#pragma once

#include "tilecheck/core/finding.h"
#include "tilecheck/core/names.h"

#include <span>

namespace tilecheck::analysis {

/// Tells the user's own frames of a call chain from those of libraries.
class ChainReader {
public:
  /// `fallback` stands in for a chain that is empty.
  ChainReader(std::vector<std::string> libraryFolders, Place fallback)
      : libraryFolders(std::move(libraryFolders)), fallback(std::move(fallback)) {}

  /// The innermost frame outside the libraries, or else the outermost.
  const Place &userPlace(std::span<const Place> chain) const;
  /// "line 5", with its file unless that is the fallback's.
  std::string describeLine(const Place &place) const {
    const std::string file = place.file == fallback.file ? "" : " of " + place.file.substr(place.file.rfind('/') + 1);
    return "line " + std::to_string(place.line) + file;
  }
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

} // namespace tilecheck::analysis
