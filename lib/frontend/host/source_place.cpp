#include "source_place.h"

#include "device_module.h"

#include <clang/Basic/SourceManager.h>

namespace tilecheck::frontend {

using clang::PresumedLoc, clang::SourceLocation, clang::SourceManager;

Place placeOf(SourceLocation location, const SourceManager &sources) {
  const PresumedLoc presumed = sources.getPresumedLoc(sources.getExpansionLoc(location));
  if (presumed.isInvalid()) return {};
  return {normalPath(presumed.getFilename()), presumed.getLine(), presumed.getColumn()};
}

} // namespace tilecheck::frontend
