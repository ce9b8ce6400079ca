#pragma once

#include "command_line.h"

namespace tilecheck::cli {

/// These four only in a build with the analyzer.
std::unique_ptr<Command> makeLayoutCommand();
std::unique_ptr<Command> makeLintCommand();
std::unique_ptr<Command> makeLspCommand();
std::unique_ptr<Command> makeMergeCommand();
std::unique_ptr<Command> makeRunCommand();
std::unique_ptr<Command> makeSimCommand();
std::unique_ptr<Command> makeCrosscheckCommand();
std::unique_ptr<Command> makeCompareCommand();
std::unique_ptr<Command> makeExplainCommand();

} // namespace tilecheck::cli
