#include "python_scripts.h"

#include "tilecheck/core/error.h"

namespace tilecheck::cli {

void attachToPython(toolchain::Process &process) {
  const std::string own = toolchain::installFolder() / "share/tilecheck/python/startup",
                    given = toolchain::environmentVariable("PYTHONPATH");
  process.environment["PYTHONPATH"] = given.empty() ? own : own + ':' + given;
  process.environment["TILECHECK"] = std::filesystem::read_symlink("/proc/self/exe");
}

std::string describeLaunchesOf(const toolchain::Path &script, std::span<const std::string> arguments,
                               const std::string &target, const toolchain::Path &folder) {
  const char *python = toolchain::findProgram("python") ? "python" : "python3";
  toolchain::Process process{.arguments = {python, script},
                             .environment = {{"TILECHECK_DESCRIPTIONS", folder}, {"TILECHECK_ARCH", target}}};
  process.arguments.insert(process.arguments.end(), arguments.begin(), arguments.end());
  attachToPython(process);
  const toolchain::Ending ending = toolchain::runCaptured(process);
  fmt::print(stderr, "{}", ending.output);
  return ending.status == 0 ? ""
                            : fmt::format("'{}' exited with status {}, so its later launches were not seen",
                                          script.string(), ending.status);
}

} // namespace tilecheck::cli
