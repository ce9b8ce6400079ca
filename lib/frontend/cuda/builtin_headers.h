#pragma once

#include <span>
#include <string_view>

namespace tilecheck::frontend {

/// A file of builtin/, compiled into the program.
struct BuiltinHeader {
  std::string_view path, text;
};

std::span<const BuiltinHeader> builtinHeaders();

} // namespace tilecheck::frontend
