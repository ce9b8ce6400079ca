#include "targets.h"

#include "user_text.h"

#include <fmt/format.h>

#include <algorithm>

namespace tilecheck::frontend {
namespace {

/// Every architecture allows 48 KiB, so only dynamic shared memory can meet the differences.
bool mayMeetLimits(const UserText &text) {
  // `extern __align__(16) __shared__` expands to about that many.
  constexpr ptrdiff_t kDeclarationTokens = 24;
  for (const auto &[file, tokens] : text.files)
    for (auto token = tokens.begin(); token != tokens.end(); ++token) {
      if (token->spelling == "cudaFuncAttributeMaxDynamicSharedMemorySize") return true;
      if (token->spelling == "shared" &&
          std::ranges::count(token - std::min(kDeclarationTokens, token - tokens.begin()),
                             token + std::min(kDeclarationTokens, tokens.end() - token), "extern",
                             &UserText::Token::spelling) != 0)
        return true;
    }
  return false;
}

} // namespace

bool repeatsOtherTarget(Compiler &compiler) {
  const ParseRequest &request = compiler.request;
  if (request.otherTargets.empty()) return false;
  const UserText own = readUserText(compiler, compiler.architecture);
  const bool limitsMatter = mayMeetLimits(own);
  return std::ranges::any_of(request.otherTargets, [&](const toolchain::Target &other) {
    if (limitsMatter && findArch(other.gpu).optInSharedBytes != findArch(request.target).optInSharedBytes) return false;
    if (other.architecture == compiler.architecture) return true;
    // System headers define macros by the architecture, so they are read for it too.
    Compiler others(request, other.architecture);
    const bool isSame = readUserText(others, other.architecture) == own;
    compiler.inputs.merge(others.inputs);
    return isSame;
  });
}

bool hostTextDiffers(Compiler &compiler, std::span<const FunctionOutline> functions) {
  std::vector<ByteRange> deviceCode;
  for (const FunctionOutline &function : functions)
    if (function.isOnlyOnDevice) deviceCode.push_back(function.text);
  UserText device = readUserText(compiler, compiler.architecture), host = readUserText(compiler, "");
  device.remove(deviceCode);
  host.remove(deviceCode);
  return device != host;
}

void markCompiledOut(Compiler &compiler, const Omissions &omissions, TranslationUnit &unit) {
  std::map<std::string, UserText> texts;
  for (const auto &[index, ranges] : omissions)
    for (const std::string other : {"sm_80", "sm_90", "sm_90a", "sm_100", "sm_100a", "sm_120", "sm_120a", "sm_75"}) {
      const auto [text, isNew] = texts.try_emplace(other);
      if (isNew && other != compiler.architecture) text->second = readUserText(compiler, other);
      if (std::ranges::all_of(ranges, [&](const ByteRange &one) { return text->second.tokensIn(one).empty(); }))
        continue;
      unit.kernels[index].compiledOut =
          fmt::format("the target is {}; check it with --arch {}", compiler.architecture, other);
      break;
    }
}

} // namespace tilecheck::frontend
