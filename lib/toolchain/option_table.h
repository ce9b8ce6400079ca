#pragma once

#include <optional>
#include <string_view>

namespace tilecheck::toolchain {

enum class Arity {
  None,
  One,
  List, ///< One value, which nvcc splits at commas.
};

/// Where an option's value goes in CompileOptions.
enum class Meaning {
  Ignored,
  Define,
  Undefine,
  Include,
  SystemInclude,
  PreInclude,
  Standard,
  Language,
  Architecture,
  Code,
  GenerateCode,
  OffloadArchitecture,
  HostCompiler,
  Toolkit,
  Relocatable,
  OptionsFile,
  HostOptions,
  NvccFlag,
  HostFlag,
  LinkFlag,
};

struct OptionSpec {
  std::string_view longName, shortName;
  Arity arity = Arity::None;
  Meaning meaning = Meaning::Ignored;
  /// The value may follow the short name directly: -DN.
  bool joins = false;
};

struct OptionMatch {
  const OptionSpec *spec = nullptr;
  /// Set if the same word holds the value.
  std::optional<std::string_view> value;
};

/// Nothing if the table has no such option.
std::optional<OptionMatch> matchOption(std::string_view word);

} // namespace tilecheck::toolchain
