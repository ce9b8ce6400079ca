#include "trial_arguments.h"

#include "made_up_memory.h"

#include <algorithm>
#include <cstring>

namespace tilecheck::analysis {

// Bytes that no field describes, such as a union's, are made-up zeros.
PackedArguments::PackedArguments(const exec::Kernel &kernel, const TrialLaunch &launch)
    : bytes(kernel.parameterBytes), taints(kernel.parameterBytes, kArgument), isConstant(kernel.parameterBytes) {
  std::map<uint32_t, size_t> indexOfBuffer;
  const auto addressOf = [&](const TrialArgument &argument) {
    const size_t index = argument.buffer != 0 ? indexOfBuffer.try_emplace(argument.buffer, buffers.size()).first->second
                                              : buffers.size();
    const uint64_t start = MadeUpMemory::bufferAddress(index), pointer = start + argument.bufferOffset;
    if (index == buffers.size())
      buffers.push_back(
          {argument.name, start, pointer, argument.bufferBytes, argument.areBufferBytesMadeUp ? kArgument : Taint{0}});
    return pointer;
  };
  for (const TrialArgument &argument : launch.arguments) {
    if (argument.parameter >= kernel.parameters.size()) continue;
    const exec::Parameter &parameter = kernel.parameters[argument.parameter];
    if (argument.offset + argument.bytes > parameter.bytes || argument.bytes > sizeof argument.bits) continue;
    const bool isPointer = argument.kind == frontend::ArgumentField::Kind::Pointer;
    const uint64_t bits = isPointer && argument.bits != 0 ? addressOf(argument) : argument.bits;
    const uint32_t offset = parameter.offset + argument.offset;
    std::memcpy(&bytes[offset], &bits, argument.bytes);
    std::fill_n(&taints[offset], argument.bytes, argument.isMadeUp ? kArgument : 0);
    std::fill_n(&isConstant[offset], argument.bytes, argument.isConstant && !isPointer);
  }
}

} // namespace tilecheck::analysis
