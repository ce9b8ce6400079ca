#pragma once

#include <algorithm>
#include <string>
#include <vector>

namespace tilecheck {

/// Appends `text` unless it is there.
inline void addOnce(std::vector<std::string> &texts, std::string text) {
  if (std::ranges::find(texts, text) == texts.end()) texts.push_back(std::move(text));
}

} // namespace tilecheck
