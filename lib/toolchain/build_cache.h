#pragma once

#include "tilecheck/toolchain/files.h"

#include <optional>
#include <vector>

namespace tilecheck::toolchain {

/// The cached result of one compiler command, with the digest of every file that it read, and the places where a new
/// header would be read instead.
class CacheEntry {
public:
  /// `command` is any text that determines the result, given the files' content.
  explicit CacheEntry(std::string_view command);

  /// The result, if none of its inputs has changed.
  std::optional<Path> find() const;
  /// Moves `result`, which lies under folder(), into the cache and returns its new path. `folders` are those that the
  /// user has the compiler search. `started` is when it began: if an input was changed since, the result is not offered
  /// again.
  Path store(const Path &result, const std::vector<Path> &inputs, const std::vector<Path> &folders,
             std::filesystem::file_time_type started) const;
  const Path &folder() const { return home; }

private:
  Path home, manifest;
};

/// The prerequisites of a Makefile rule, as compilers write them for -MD.
std::vector<Path> parseDependencies(std::string_view rule);

} // namespace tilecheck::toolchain
