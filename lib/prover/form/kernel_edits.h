#pragma once

#include <llvm/IR/Function.h>
#include <llvm/IR/Instructions.h>

#include <optional>

/// The edits by which `freeData` turns what a kernel loads into parameters.
namespace tilecheck::analysis::prover {

/// Metadata of the stores and loads that relay a datum, and of the two checks that only trials make: that a datum is
/// due, and that a load got the right one.
inline constexpr const char *kRelays = "tc.relays", *kChecksPost = "tc.checks.post", *kChecksTake = "tc.checks.take";

/// Whether nothing writes through the pointer of a `byval` parameter.
bool isConstantParameter(const llvm::Argument &parameter);

/// Whether every thread of a block computes one value from the launch and the block's index alone.
bool isOfLaunch(const llvm::Value &value);
/// For two such values.
bool areComputedAlike(const llvm::Value &one, const llvm::Value &other);

/// Whether a load from global memory gives all threads that make it at one address the same value, on every trip.
bool readsSettledMemory(const llvm::LoadInst &load);

/// Replaces the tests of a datum that one thread hands to the others on each trip by comparisons of the trip with
/// `count`, which has 32 bits. False, with nothing changed, if the kernel has no such datum.
bool countRelayedData(llvm::Function &kernel, llvm::Value &count);

} // namespace tilecheck::analysis::prover
