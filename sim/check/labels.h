#pragma once

#include "tilecheck/check/value_tracker.h"

namespace tilecheck::check {

inline Label merged(Label a, Label b) { return a.isEmpty() || (a.isDoubtful && !b.isEmpty()) ? b : a; }

inline Label withoutDetail(Label value) {
  value.detail = 0;
  value.hasSpan = false;
  return value;
}

inline Label computed(Label value) {
  value.isComputed = !value.isEmpty();
  return withoutDetail(value);
}

/// Lanes past the input often take part in a vote, and code has many ways to discount them. So its answer is sure to
/// matter only where it is counted or stored as it is.
inline Label indirect(Label value) {
  value.isDoubtful |= value.isVoted;
  return computed(value);
}

/// For a branch's condition.
inline Label deciding(Label value) {
  value.isChosen = !value.isEmpty();
  return indirect(value);
}

/// For an op with Role::Combine.
inline bool isVote(const exec::Op &op, std::string_view mnemonic) {
  return op.flow == exec::Flow::Barrier || mnemonic.starts_with("vote.");
}

} // namespace tilecheck::check
