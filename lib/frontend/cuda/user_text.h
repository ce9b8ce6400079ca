#pragma once

#include "compiler.h"

/// What the preprocessor alone can tell of a file, in a small part of the time that a parse takes.
namespace tilecheck::frontend {

/// The tokens that the user's files expand to.
struct UserText {
  struct Token {
    /// In its file, or that of the macro that it comes from.
    unsigned offset = 0;
    std::string spelling;

    bool operator==(const Token &) const = default;
  };

  /// For each file, in the order of their offsets.
  std::map<std::string, std::vector<Token>> files;

  std::span<const Token> tokensIn(const ByteRange &range) const;
  void remove(std::span<const ByteRange> ranges);
  bool operator==(const UserText &) const = default;
};

/// `seen` is as for Compiler::parse.
UserText readUserText(Compiler &compiler, const std::string &seen);

/// The system headers that the user's files include at file scope, and before any macro that could configure them: each
/// name with its path.
std::map<std::string, std::string> findSystemIncludes(Compiler &compiler);

} // namespace tilecheck::frontend
