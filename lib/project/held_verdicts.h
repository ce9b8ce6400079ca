#pragma once

#include "tilecheck/core/report.h"

#include <nlohmann/json_fwd.hpp>

namespace tilecheck::project {

/// What a baseline holds of one kernel.
struct HeldVerdict {
  /// Relative to the baseline's folder.
  std::string file;
  std::string kernel;
  Verdict verdict = Verdict::Unknown;
  std::vector<std::string> provedRules, assumptions;

  auto operator<=>(const HeldVerdict &) const = default;
};

HeldVerdict hold(const KernelResult &kernel, std::string file);

/// Throws nlohmann's exceptions, and Error.
HeldVerdict readHeldVerdict(const nlohmann::ordered_json &json);
nlohmann::ordered_json toJson(const HeldVerdict &held);

/// The `lost-proof` error of a kernel that claims less than was held; nothing if it claims as much.
std::optional<Finding> findLoss(const HeldVerdict &held, const KernelResult &kernel);

} // namespace tilecheck::project
