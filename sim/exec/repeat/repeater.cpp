#include "repeat/repeater.h"

#include "repeat/recorder.h"

namespace tilecheck::exec {
namespace {

/// Enough for the inside of a grid and the edges beside it.
constexpr size_t kMaxModels = 4;
/// With fewer clusters left for each thread, recording costs more than it saves.
constexpr uint64_t kFewestRepeats = 2;
/// Limits are stricter than a test. They are given up after so many misses with fewer than so many repeats for each.
constexpr uint64_t kPatience = 8;

} // namespace

Cluster &Repeater::run(uint64_t rank, uint64_t left) {
  std::span<const int64_t> values;
  for (auto model = models.begin(); model != models.end(); ++model) {
    Cluster &cluster = *model->cluster;
    cluster.moveTo(rank);
    if (values.empty()) values = prologue.run(cluster);
    if (!model->script.fits(cluster, values)) continue;
    models.splice(models.begin(), models, model);
    cluster.start(rank);
    cluster.follow(model->script);
    ++repeats;
    return cluster;
  }
  // Ever more rarely, in case no two clusters are alike.
  if (std::has_single_bit(++misses) && left >= kFewestRepeats * scheduled.launch.threads)
    record(rank);
  else
    schedule(rank, nullptr);
  return scheduled;
}

void Repeater::schedule(uint64_t rank, Recorder *recorder) {
  scheduled.start(rank, recorder);
  while (scheduled.run() != Cluster::Status::Finished) continue;
}

void Repeater::record(uint64_t rank) {
  if (misses >= kPatience && repeats < kPatience * misses) usesTape = false;
  scheduled.moveTo(rank);
  Model &model = models.emplace_front(Script(scheduled.kernel, prologue.run(scheduled)));
  Recorder recorder(scheduled, model.script, usesTape);
  schedule(rank, &recorder);
  if (recorder.isTapeUnfit) usesTape = false;
  if (scheduled.isRecorded() && !scheduled.stopped) model.observer = scheduled.observer.observerOfRepeats();
  scheduled.stopRecording();
  if (model.observer == nullptr) return models.pop_front();
  recorder.finish();
  model.cluster = std::make_unique<Cluster>(scheduled.launch, scheduled.memory, *model.observer);
  if (models.size() > kMaxModels) models.pop_back();
}

} // namespace tilecheck::exec
