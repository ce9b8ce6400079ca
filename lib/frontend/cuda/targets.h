#pragma once

#include "device_source.h"

/// How a file's text differs between architectures, and between device and host.
namespace tilecheck::frontend {

/// Whether one of the request's other targets has the same text, and the same limits where those can matter.
bool repeatsOtherTarget(Compiler &compiler);

/// Whether the host compiler sees other text than the device's, outside the functions that only the device runs.
bool hostTextDiffers(Compiler &compiler, std::span<const FunctionOutline> functions);

/// Sets SourceKernel::compiledOut wherever another architecture has text among a kernel's omissions.
void markCompiledOut(Compiler &compiler, const Omissions &omissions, TranslationUnit &unit);

} // namespace tilecheck::frontend
