#pragma once

#include "tilecheck/frontend/launch_site.h"

namespace tilecheck::frontend::host {

/// A line of text from which another process of this program makes the same terms, with symbols of its own.
std::string toText(const LaunchSite &site);
std::string toText(const std::vector<symbolic::Term> &terms);
LaunchSite siteFromText(const std::string &text);
std::vector<symbolic::Term> termsFromText(const std::string &text);

} // namespace tilecheck::frontend::host
