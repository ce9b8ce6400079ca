#pragma once

#include "capabilities.h"
#include "tilecheck/core/report.h"

#include <functional>

namespace tilecheck::lsp {

/// A file as the client knows it.
struct Identifier {
  std::string uri;
  /// Only an open document has one.
  std::optional<int64_t> version;
};

/// Words reports as the protocol's objects, in the forms that the client takes.
class Presenter {
public:
  Presenter(Positions positions, Capabilities client, std::function<Identifier(const std::string &)> identify)
      : positions(std::move(positions)), client(client), identify(std::move(identify)) {}

  Json diagnostic(const Finding &finding);
  Json diagnostic(const KernelResult &unchecked);
  /// The results of the requests with these parameters about `file`.
  Json codeActions(const Report &report, const std::string &file, const Json &parameters);
  Json hover(const Report &report, const std::string &file, const Json &parameters);
  Json inlayHints(const Report &report, const std::string &file, const Json &parameters);

private:
  std::pair<Place, Place> askedRange(const std::string &file, const Json &parameters);
  Json editOf(const Fix &fix);
  Json actionOf(const Finding &finding, const Fix &fix);
  std::vector<std::string> describeName(const KernelLayout &layout, const std::string &name, const Place &place);

  Positions positions;
  Capabilities client;
  std::function<Identifier(const std::string &)> identify;
};

} // namespace tilecheck::lsp
