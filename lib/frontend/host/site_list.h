#pragma once

#include "tilecheck/frontend/launch_site.h"
#include "tilecheck/symbolic/inspect.h"

namespace tilecheck::frontend::host {

/// Substitutes in all of the site's terms, and takes its conditions apart.
void rewrite(LaunchSite &site, symbolic::Substitution substitution);

/// Simplifies each site by what its conditions say, drops those that cannot happen, and makes one site of all that
/// differ only in their conditions and call paths. Keeps the order.
std::vector<LaunchSite> consolidate(std::vector<LaunchSite> sites);

} // namespace tilecheck::frontend::host
