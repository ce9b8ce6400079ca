#pragma once

#include "tilecheck/lint/lint.h"

namespace tilecheck::analysis {

/// Parses a file, instantiating the templates that the options spell out, and keeps the kernels that they select.
frontend::TranslationUnit parseSelected(frontend::ParseRequest request, const LintOptions &options);

/// Nothing in its file instantiates it, so its default template arguments were taken.
bool isInstantiatedByDefault(const frontend::SourceKernel &kernel);

/// The given launches that take the place of a site; none if it is another kernel's.
std::vector<const GivenLaunch *> launchesFor(const frontend::SourceKernel &kernel, const frontend::LaunchSite &site,
                                             const LintOptions &options);

/// The kernel's launch sites, with the user's values in place of the host's.
std::vector<frontend::LaunchSite> sitesOf(const frontend::TranslationUnit &unit, const frontend::SourceKernel &kernel,
                                          const LintOptions &options);

/// What the syntax tree alone says about the launches that suit a kernel.
KernelTraits traitsOf(const frontend::SourceKernel &kernel);
/// The same, with what its code adds.
KernelTraits traitsOf(const frontend::SourceKernel &kernel, const frontend::MarkedKernel &marked);

/// True if the block and the dynamic bytes are constant, and they and the grid's constant extents are within the
/// limits, and the host neither picks nor tests the grid's y and z.
bool isPlainlyLegal(const frontend::LaunchSite &site, const KernelTraits &kernel, const Arch &arch);

/// The command line that selects one kernel and gives it one launch.
std::string replayCommand(const frontend::ParseRequest &request, const frontend::SourceKernel &kernel,
                          const TrialLaunch &launch);

/// Adds an error for each --arg that no kernel of the unit has a parameter for.
void requireParameters(const frontend::TranslationUnit &unit, const LaunchOverrides &overrides, Report &report);

/// Adds an error for each pattern that names none of the report's kernels.
void requireMatches(const std::vector<std::string> &patterns, Report &report);

} // namespace tilecheck::analysis
