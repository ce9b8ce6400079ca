#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>

/// Which code is not the user's own. A finding stands at the first frame of its call chain that is. Thread-safe.
namespace tilecheck {

struct SourceLanguage;

/// Whether the folder is that of the library which makes the language.
bool holdsHeadersOf(const SourceLanguage &language, const std::filesystem::path &folder);

/// The folder of the well-known library that holds `file`, as `file` spells it: the CUDA Toolkit, a compiler's headers,
/// CUTLASS, Alpaka, Numba and so on. Nothing for any other file.
std::optional<std::string> libraryFolderOf(const std::string &file);

/// Whether the file is in such a library, or in one of the `stated` folders, such as those of -isystem.
bool isLibraryFile(const std::string &file, std::span<const std::string> stated);

} // namespace tilecheck
