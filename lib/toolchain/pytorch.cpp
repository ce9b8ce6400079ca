#include "tilecheck/toolchain/process.h"
#include "tilecheck/toolchain/toolkit.h"

#include <algorithm>
#include <sstream>

namespace tilecheck::toolchain {
namespace {

bool isThere(const Path &path) {
  std::error_code absent;
  return exists(path, absent);
}

/// The folders such as `python3.12` in `parent`, in a fixed order.
std::vector<Path> pythonFoldersIn(const Path &parent) {
  std::vector<Path> folders;
  std::error_code absent;
  for (const auto &entry : std::filesystem::directory_iterator(parent, absent))
    if (entry.path().filename().string().starts_with("python3")) folders.push_back(entry.path());
  std::ranges::sort(folders, std::greater());
  return folders;
}

Path activePrefix() {
  for (const char *name : {"VIRTUAL_ENV", "CONDA_PREFIX"})
    if (Path prefix = environmentVariable(name); !prefix.empty()) return prefix;
  // Not resolved, as the program of a virtual environment is a link out of it.
  return findProgram("python3").value_or("").parent_path().parent_path();
}

/// Where Python would look for packages, the first choice first.
std::vector<Path> packageFolders(const Path &prefix, const Path &base) {
  std::vector<Path> folders;
  std::istringstream searchPath(environmentVariable("PYTHONPATH"));
  for (std::string folder; std::getline(searchPath, folder, ':');)
    if (!folder.empty()) folders.emplace_back(folder);
  std::vector<Path> prefixes{prefix};
  if (prefix == base && !isThere(prefix / "conda-meta"))
    prefixes = {Path(environmentVariable("HOME")) / ".local", prefix / "local", prefix};
  for (const Path &one : prefixes)
    for (const Path &python : pythonFoldersIn(one / "lib"))
      folders.insert(folders.end(), {python / "site-packages", python / "dist-packages"});
  return folders;
}

} // namespace

std::vector<Path> findPyTorchFolders() {
  const Path prefix = activePrefix();
  if (prefix.empty()) return {};
  // A virtual environment has the headers of the Python that it was made from.
  std::error_code absent;
  const Path base =
      isThere(prefix / "pyvenv.cfg") ? canonical(prefix / "bin/python3", absent).parent_path().parent_path() : prefix;
  std::vector<Path> candidates = packageFolders(prefix, base);
  for (Path &folder : candidates) folder /= "torch/include";
  // conda-forge and Debian keep them among the other headers.
  candidates.push_back(prefix / "include");
  const auto torch = std::ranges::find_if(candidates, [](const Path &one) { return isThere(one / "ATen/ATen.h"); });
  if (torch == candidates.end()) return {};

  std::vector<Path> folders{absolute(*torch), absolute(*torch) / "torch/csrc/api/include"};
  for (const Path &python : pythonFoldersIn(base / "include"))
    if (folders.size() == 2 && isThere(python / "Python.h")) folders.push_back(absolute(python));
  return folders;
}

} // namespace tilecheck::toolchain
