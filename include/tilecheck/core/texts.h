#pragma once

#include <algorithm>
#include <string>
#include <vector>

namespace tilecheck {

inline constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

/// Appends `text` unless it is there.
inline void addOnce(std::vector<std::string> &texts, std::string text) {
  if (std::ranges::find(texts, text) == texts.end()) texts.push_back(std::move(text));
}

} // namespace tilecheck
