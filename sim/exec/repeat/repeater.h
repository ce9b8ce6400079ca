#pragma once

#include "repeat/script.h"

#include <list>

namespace tilecheck::exec {

/// Runs one thread's clusters, of a kernel that polls nothing. It records some, and runs by their scripts those that
/// repeat them.
class Repeater {
public:
  Repeater(const Launch &launch, GlobalMemory &memory, Observer &observer)
      : scheduled(launch, memory, observer), prologue(scheduled) {}

  /// Runs a cluster to its end, with `left` more to come on all threads. The result holds until the next call.
  Cluster &run(uint64_t rank, uint64_t left);

  uint64_t repeats = 0;

private:
  /// A recorded cluster, and where those run that repeat it.
  struct Model {
    Script script;
    std::unique_ptr<Observer> observer;
    std::unique_ptr<Cluster> cluster;
  };

  void schedule(uint64_t rank, Recorder *recorder);
  void record(uint64_t rank);

  Cluster scheduled;
  Prologue prologue;
  /// The latest to have been of use comes first.
  std::list<Model> models;
  uint64_t misses = 0;
  bool usesTape = true;
};

} // namespace tilecheck::exec
