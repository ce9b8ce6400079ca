#pragma once

#include "tilecheck/project/project_file.h"
#include "tilecheck/toolchain/process.h"

/// Lets a process that shows findings itself, as pytest's does, judge them as the `run` above it will.
namespace tilecheck::project {

/// Hands the process what `project` says about findings, through a file in `folder`. Throws Error.
void sharePolicy(const ProjectFile &project, const Path &folder, toolchain::Process &process);

/// What was handed to this process, or else the nearest project file. Throws Error.
ProjectFile findPolicy();

} // namespace tilecheck::project
