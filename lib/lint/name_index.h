#pragma once

#include "tilecheck/frontend/translation_unit.h"

namespace tilecheck::analysis {

/// Which sources may use one another's functions, kernels and constants, told from their text and that of their headers
/// without parsing them. It may miss a definition, whose callers are then not looked for, but not a use.
class NameIndex {
public:
  using Names = std::set<std::string>;

  struct Source {
    /// What it defines and another source declares.
    Names offered;
    /// What it mentions and another source defines.
    Names foreign;
    /// The same for its own text, without its headers.
    Names ownForeign;
    /// Whether it may hold a kernel that depends on another source.
    bool needsOthers = false;
  };

  /// A file that cannot be read counts as empty.
  explicit NameIndex(std::span<const frontend::ParseRequest> files);

  const Source &operator[](const toolchain::Path &file) const { return sources.at(file); }
  const std::set<toolchain::Path> &usersOf(const std::string &name) { return users[name]; }
  const std::set<toolchain::Path> &definersOf(const std::string &name) { return definers[name]; }

private:
  std::map<toolchain::Path, Source> sources;
  std::map<std::string, std::set<toolchain::Path>> users, definers;
};

} // namespace tilecheck::analysis
