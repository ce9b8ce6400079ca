#include "changed_files.h"

#include "tilecheck/toolchain/includes.h"

#include <algorithm>

namespace tilecheck::cli {

using toolchain::Path;

std::vector<Path> filesAffectedBy(const std::vector<Path> &changed, std::vector<Path> sources,
                                  const project::Build &build, std::span<const std::string> compilerFlags) {
  std::set<Path> edited, included;
  for (const Path &file : changed) {
    edited.insert(weakly_canonical(file));
    if (file.extension() == ".cu") sources.push_back(file);
  }
  std::erase_if(sources, [&](const Path &source) {
    bool isAffected = false;
    for (const project::Compilation &compilation : build.compilationsOf(source, compilerFlags)) {
      if (!compilation.earlierTargets.empty()) continue;
      for (const Path &file : toolchain::includedFiles(source, compilation.options)) {
        included.insert(file);
        isAffected |= edited.contains(file);
      }
    }
    return !isAffected;
  });
  std::ranges::copy_if(changed, std::back_inserter(sources), [&](const Path &file) {
    return file.extension() == ".cuh" && !included.contains(weakly_canonical(file));
  });
  return sources;
}

std::vector<Path> filesAmong(std::span<const std::string> compilerFlags) {
  toolchain::CompileOptions options;
  options.add(compilerFlags, std::filesystem::current_path());
  // The value of an option that only the host compiler knows looks like an input too.
  std::erase_if(options.inputs, [](const Path &file) { return !is_regular_file(file); });
  return options.inputs;
}

} // namespace tilecheck::cli
