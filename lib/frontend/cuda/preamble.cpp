#include "preamble.h"

#include <algorithm>

namespace tilecheck::frontend {
namespace {

/// Each combination makes a header of its own, so this lists only what is both slow and common.
constexpr std::string_view kSlowHeaders[] = {"<cooperative_groups.h>", "<cooperative_groups/reduce.h>", "<cuda_bf16.h>",
                                             "<cuda_fp16.h>", "<cuda/ptx>"};

void skipSpaceAndComments(std::string_view &text) {
  const auto skipPast = [&](std::string_view end) {
    text.remove_prefix(std::min(text.find(end, 2), text.size() - end.size()) + end.size());
  };
  while (true) {
    text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n\xef\xbb\xbf"), text.size()));
    if (text.starts_with("//"))
      skipPast("\n");
    else if (text.starts_with("/*"))
      skipPast("*/");
    else
      return;
  }
}

/// Follows the headers beside a file too, up to the first that might define a macro for later ones.
bool listLeadingIncludes(std::string_view source, const toolchain::Path &folder, std::vector<std::string> &included,
                         unsigned depth) {
  constexpr std::string_view kDirective = "#include ", kOnce = "#pragma once";
  constexpr unsigned kMaxDepth = 2;
  for (skipSpaceAndComments(source); source.starts_with(kDirective) || source.starts_with(kOnce);
       skipSpaceAndComments(source)) {
    if (source.starts_with(kOnce)) {
      source.remove_prefix(kOnce.size());
      continue;
    }
    source.remove_prefix(kDirective.size());
    const size_t end = source.find_first_of(">\"\n", 1);
    if (end == std::string_view::npos) return false;
    const std::string_view name = source.substr(0, end + 1);
    source.remove_prefix(name.size());
    if (name.starts_with('<')) {
      included.emplace_back(name);
      continue;
    }
    const toolchain::Path header = folder / name.substr(1, name.size() - 2);
    std::error_code absent;
    if (depth == kMaxDepth || !is_regular_file(header, absent) ||
        !listLeadingIncludes(toolchain::readFile(header), header.parent_path(), included, depth + 1))
      return false;
  }
  return std::ranges::none_of(std::array{"define", "undef", "include"},
                              [&](std::string_view word) { return source.find(word) != std::string_view::npos; });
}

} // namespace

toolchain::CompileOptions headerOptions(const toolchain::CompileOptions &options) {
  toolchain::CompileOptions kept{.standard = options.standard};
  for (const auto &macro : options.macros)
    for (const std::string_view prefix : {"_", "CUDA_", "CCCL_", "LIBCUDACXX_", "NDEBUG"})
      if (macro.text.starts_with(prefix)) kept.macros.push_back(macro);
  return kept;
}

std::string leadingToolkitIncludes(std::string_view source, const toolchain::Path &folder) {
  std::vector<std::string> included;
  listLeadingIncludes(source, folder, included, 0);
  std::string lines;
  for (const std::string_view header : kSlowHeaders)
    if (std::ranges::count(included, header) != 0) lines.append("#include ").append(header).append("\n");
  return lines;
}

std::string_view commonStandardIncludes() {
  return "#include <algorithm>\n#include <array>\n#include <chrono>\n#include <cmath>\n#include <cstdio>\n"
         "#include <cstdlib>\n#include <cstring>\n#include <fstream>\n#include <functional>\n#include <iomanip>\n"
         "#include <iostream>\n#include <map>\n#include <memory>\n#include <numeric>\n#include <random>\n"
         "#include <sstream>\n#include <string>\n#include <unordered_map>\n#include <vector>\n";
}

bool mayBeNameClash(std::string_view message) {
  return std::ranges::any_of(std::array{"ambiguous", "conflict", "differ", "redefinition", "overloaded",
                                        "cannot overload", "follows non-static", "exception specification"},
                             [&](std::string_view word) { return message.find(word) != std::string_view::npos; });
}

} // namespace tilecheck::frontend
