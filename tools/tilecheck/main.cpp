#include "commands.h"
#include "tilecheck/core/error.h"
#include "tilecheck/report/formats.h"
#include "tilecheck/toolchain/toolkit.h"

#include <cstdio>

namespace tilecheck::cli {
namespace {

std::vector<std::unique_ptr<Command>> allCommands() {
  std::vector<std::unique_ptr<Command>> commands;
#ifdef TILECHECK_LLVM_VERSION
  commands.push_back(makeLintCommand());
  commands.push_back(makeLayoutCommand());
  commands.push_back(makeMergeCommand());
  commands.push_back(makeLspCommand());
#endif
  commands.push_back(makeRunCommand());
  commands.push_back(makeSimCommand());
  commands.push_back(makeCrosscheckCommand());
  commands.push_back(makeCompareCommand());
  commands.push_back(makeExplainCommand());
  return commands;
}

void printVersions() {
  fmt::print("tilecheck {}\n", TILECHECK_VERSION);
#ifdef TILECHECK_LLVM_VERSION
  fmt::print("LLVM {}\n", TILECHECK_LLVM_VERSION);
#else
  fmt::print("LLVM: none, as this build has no analyzer\n");
#endif
  try {
    const toolchain::Toolkit toolkit = toolchain::findToolkit({});
    fmt::print("CUDA {} in {}\n", toolkit.version, toolkit.root.string());
  } catch (const Error &failure) {
    fmt::print("CUDA: none, as {}\n", failure.what());
  }
}

int run(std::span<const std::string> arguments) {
  if (arguments.size() == 1 && arguments.front() == "--version") {
    printVersions();
    return 0;
  }
  // For the Python package, which may know only the script ./tilecheck.
  if (arguments.size() == 1 && arguments.front() == "--folders") {
    fmt::print("{}\n{}\n", toolchain::installFolder().string(), toolchain::findToolkit({}).root.string());
    return 0;
  }
  return dispatch(arguments, allCommands());
}

} // namespace
} // namespace tilecheck::cli

int main(int argc, char **argv) try {
  return tilecheck::cli::run(std::vector<std::string>(argv + 1, argv + argc));
} catch (const std::exception &failure) {
  std::fprintf(stderr, "tilecheck: error: %s\n", tilecheck::report::printable(failure.what()).c_str());
  return 2;
}
