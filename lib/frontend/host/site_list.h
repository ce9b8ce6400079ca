#pragma once

#include "tilecheck/frontend/launch_site.h"
#include "tilecheck/symbolic/inspect.h"

namespace tilecheck::frontend::host {

/// Substitutes in all of the site's terms, and takes its conditions apart.
void rewrite(LaunchSite &site, symbolic::Substitution substitution);

/// Of a call for another file, keeps what the callee could not tell for itself: the members that the caller has set or
/// checked, and the conditions on those.
void trimCall(LaunchSite &call);

/// Gives all the sites of a kernel the same parameters for `__constant__` integers: those of which any site knows
/// something.
void alignConstants(std::vector<LaunchSite> &sites);

/// Simplifies each site by what its conditions say, drops those that cannot happen, and makes one site of all that
/// differ only in their conditions and call paths. Keeps the order.
std::vector<LaunchSite> consolidate(std::vector<LaunchSite> sites);

} // namespace tilecheck::frontend::host
