#include "tilecheck/runtime/c_api.h"

#include "device.h"
#include "tilecheck/core/error.h"
#include "tilecheck/report/formats.h"
#include "tilecheck/runtime/launcher.h"

#include <algorithm>
#include <cstring>

using namespace tilecheck;

struct TilecheckModule {
  std::string text, name, json, findingsText;
  exec::GlobalMemory memory;
  std::optional<exec::Program> program;
  std::map<std::string, uint64_t> launchCounts;
};

namespace {

/// Makes the caller's buffers reachable while it lives.
class Loan {
public:
  Loan(exec::GlobalMemory &memory, std::span<const TilecheckBytes> buffers) : memory(memory) {
    std::vector<std::pair<std::byte *, std::byte *>> ranges;
    for (const auto &[data, bytes] : buffers)
      if (bytes != 0) ranges.emplace_back(static_cast<std::byte *>(data), static_cast<std::byte *>(data) + bytes);
    std::ranges::sort(ranges);
    for (size_t next = 0; next < ranges.size();) {
      auto [begin, end] = ranges[next];
      for (; next < ranges.size() && ranges[next].first <= end; ++next) end = std::max(end, ranges[next].second);
      addresses.push_back(memory.adopt(begin, end - begin, "array").address);
    }
  }
  Loan(const Loan &) = delete;
  Loan &operator=(const Loan &) = delete;
  ~Loan() {
    for (const uint64_t address : addresses) memory.release(address);
  }

private:
  exec::GlobalMemory &memory;
  std::vector<uint64_t> addresses;
};

Dim3 extentOf(const uint32_t (&lengths)[3]) { return {lengths[0], lengths[1], lengths[2]}; }

std::vector<std::byte> packArguments(const exec::Kernel &kernel, std::span<const TilecheckBytes> arguments) {
  if (arguments.size() != kernel.parameters.size())
    throw Error("'{}' has {} parameters, and the launch gives {}", kernel.name, kernel.parameters.size(),
                arguments.size());
  std::vector<std::byte> packed(kernel.parameterBytes);
  for (size_t index = 0; index < arguments.size(); ++index) {
    const exec::Parameter &parameter = kernel.parameters[index];
    if (arguments[index].bytes != parameter.bytes)
      throw Error("parameter {} of '{}' has {} bytes, and its argument {}", index, kernel.name, parameter.bytes,
                  arguments[index].bytes);
    std::memcpy(&packed[parameter.offset], arguments[index].data, parameter.bytes);
  }
  return packed;
}

TilecheckStatus run(TilecheckModule &module, const TilecheckLaunch &launch, cuda::Reporter &reporter, Report &report) {
  runtime::Settings settings = reporter.settings();
  if (launch.size < sizeof launch) throw Error("TilecheckLaunch::size is not set");
  if (!module.program) {
    ptx::Module parsed = ptx::parse(module.text, module.name);
    const Arch &arch = runtime::archFor(parsed, settings);
    module.program.emplace(std::move(parsed), module.memory, arch);
  }
  const std::string symbol = runtime::chooseKernel(*module.program, launch.kernel != nullptr ? launch.kernel : "");
  if (!reporter.admits(symbol, module.launchCounts[symbol])) return TilecheckRan;
  const exec::Kernel &kernel = module.program->kernel(symbol);
  runtime::LaunchRequest request{.program = &*module.program, .kernel = &kernel, .ptx = {&module.text, 1}};
  request.shape = {extentOf(launch.grid), extentOf(launch.block), launch.dynamicSharedBytes,
                   kernel.requiredCluster.value_or(extentOf(launch.cluster))};
  if (request.shape.grid.volume() == 0 || request.shape.block.volume() == 0 || request.shape.cluster.volume() == 0)
    throw Error("the launch of '{}' has an extent of zero", kernel.name);
  request.arguments = packArguments(kernel, {launch.arguments, launch.argumentCount});
  if (launch.optsIn != 0) request.optInDynamicBytes = launch.dynamicSharedBytes;
  if (std::optional<Finding> refusal = runtime::checkLimits(request)) {
    report.add(std::move(*refusal));
    return TilecheckRefused;
  }

  if (launch.libraryFolder != nullptr) settings.libraryFolders.emplace_back(launch.libraryFolder);
  const Loan loan(module.memory, {launch.buffers, launch.bufferCount});
  check::CheckedLaunch checked = runtime::simulate(request, module.memory, settings);
  fmt::print("{}", checked.outcome.output);
  std::fflush(stdout);
  report = std::move(checked.report);
  return checked.outcome.stop ? TilecheckStopped : TilecheckRan;
}

} // namespace

TilecheckModule *tilecheckLoad(const char *ptx, const char *name) try {
  return new TilecheckModule{ptx, name};
} catch (const std::bad_alloc &) {
  return nullptr;
}

void tilecheckUnload(TilecheckModule *module) { delete module; }

TilecheckStatus tilecheckLaunch(TilecheckModule *module, const TilecheckLaunch *launch) try {
  Report report;
  TilecheckStatus status = TilecheckFailed;
  cuda::quietCall([&](cuda::Device &device) {
    try {
      status = run(*module, *launch, device.reporter, report);
      runtime::addLaunchSite(report, {launch->file != nullptr ? launch->file : "", unsigned(launch->line)});
    } catch (const std::exception &failure) {
      report.addError(failure.what());
    }
    device.reporter.record(report);
  });
  module->json = report::toJsonLine(report);
  module->findingsText = report::describeFindings(report);
  return status;
} catch (const std::exception &failure) {
  module->json = report::toJsonLine({.errors = {failure.what()}});
  return TilecheckFailed;
}

const char *tilecheckReportJson(const TilecheckModule *module) { return module->json.c_str(); }

const char *tilecheckFindingsText(const TilecheckModule *module) { return module->findingsText.c_str(); }
