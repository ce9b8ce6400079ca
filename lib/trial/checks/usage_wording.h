#pragma once

#include "bank_advice.h"
#include "tile_reloads.h"
#include "trial_context.h"
#include "view_overlaps.h"

/// The findings about how a kernel lays out and uses its tiles.
namespace tilecheck::analysis {

TrialFault describeOverlap(const TrialContext &context, const Overlap &overlap);
TrialFault describeReload(const TrialContext &context, const ReloadFinder::Copies &copies);
TrialFault describeConflict(const TrialContext &context, const BankSampler::Conflict &conflict,
                            const BankSampler::Advice &advice);

} // namespace tilecheck::analysis
