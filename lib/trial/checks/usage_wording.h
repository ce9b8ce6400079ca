#pragma once

#include "bank_advice.h"
#include "scene.h"
#include "tile_reloads.h"
#include "view_overlaps.h"

/// The findings about how a kernel lays out and uses its tiles.
namespace tilecheck::analysis {

Suspect accuseOverlap(const Scene &scene, const Overlap &overlap);
Suspect accuseReload(const Scene &scene, const ReloadFinder::Copies &copies);
Suspect accuseConflict(const Scene &scene, const BankSampler::Conflict &conflict, const BankSampler::Advice &advice);

} // namespace tilecheck::analysis
