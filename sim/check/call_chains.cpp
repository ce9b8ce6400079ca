#include "tilecheck/check/call_chains.h"

#include "tilecheck/core/libraries.h"

#include <algorithm>

namespace tilecheck::check {

size_t ChainReader::userFrame(std::span<const Place> chain) const {
  size_t frame = 0;
  while (frame + 1 < chain.size() && isLibraryFile(chain[frame].file, libraryFolders)) ++frame;
  return frame;
}

const Place &ChainReader::userPlace(std::span<const Place> chain) const {
  return chain.empty() ? fallback : chain[userFrame(chain)];
}

void ChainReader::addCallers(Finding &finding, std::span<const Place> chain) const {
  for (size_t frame = userFrame(chain) + 1; frame < chain.size(); ++frame) {
    const Related caller{chain[frame], "called from here"};
    if (!isLibraryFile(caller.place.file, libraryFolders) && std::ranges::count(finding.related, caller) == 0)
      finding.related.push_back(caller);
  }
}

void ChainReader::addFrames(Finding &finding, std::span<const Place> chain) const {
  if (userFrame(chain) > 0) finding.related.push_back({chain.front(), "in this library code"});
  addCallers(finding, chain);
}

void ChainReader::addNote(Finding &finding, std::span<const Place> chain, std::string message) const {
  finding.related.push_back({userPlace(chain), std::move(message)});
  addCallers(finding, chain);
}

} // namespace tilecheck::check
