#pragma once

#include "scene.h"
#include "tilecheck/check/hazard.h"

/// What the simulator's checkers find, in the user's names.
namespace tilecheck::analysis {

/// For missing-barrier and async-hazard. `access` and `other` are the hazard's two events.
Suspect accuseRace(const Scene &scene, const check::Hazard &hazard, const ThreadAccess &access,
                   const ThreadAccess &other);
Suspect accuseUnwritten(const Scene &scene, const check::Hazard &hazard, const ThreadAccess &load);

} // namespace tilecheck::analysis
