#include "device_linking.h"

#include "tilecheck/core/error.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>
#include <llvm/Linker/Linker.h>

namespace tilecheck::frontend {
namespace {

using namespace llvm;

/// The indices into SourceFacts::variables come after `first` others from now on.
void shiftAnnotations(Module &module, size_t first) {
  for (Function &function : module) {
    for (Instruction &instruction : instructions(function)) {
      auto *call = dyn_cast<IntrinsicInst>(&instruction);
      if (!call ||
          (call->getIntrinsicID() != Intrinsic::var_annotation && call->getIntrinsicID() != Intrinsic::ptr_annotation))
        continue;
      Use &operand = call->getArgOperandUse(1);
      StringRef text;
      size_t index = 0;
      if (getConstantStringInfo(operand->stripPointerCasts(), text) && text.consume_front(kAnnotationPrefix) &&
          !text.getAsInteger(10, index))
        operand.set(IRBuilder<>(call).CreateGlobalString(fmt::format("{}{}", kAnnotationPrefix, first + index), "",
                                                         operand->getType()->getPointerAddressSpace()));
    }
  }
}

} // namespace

void linkDeviceCode(DeviceModule &own, std::span<const std::shared_ptr<DeviceModule>> others) {
  if (!own.module) return;
  // Each module has a context of its own, and crosses over as bitcode.
  std::vector<std::string> bitcodes;
  for (const std::shared_ptr<DeviceModule> &other : others) {
    if (!other || !other->module) continue;
    shiftAnnotations(*other->module, own.facts.variables.size());
    append_range(own.facts.variables, other->facts.variables);
    append_range(own.facts.objects, other->facts.objects);
    append_range(own.facts.linkedArrays, other->facts.arrays);
    own.facts.returns.merge(other->facts.returns);
    raw_string_ostream stream(bitcodes.emplace_back());
    WriteBitcodeToFile(*other->module, stream);
  }
  own.isWholeProgram = false;
  // What one file brings may call another's functions.
  const auto definitionCount = [&] {
    return count_if(*own.module, [](const Function &function) { return !function.isDeclaration(); });
  };
  for (ptrdiff_t count = -1; std::exchange(count, definitionCount()) != definitionCount();) {
    for (const std::string &bitcode : bitcodes) {
      Expected<std::unique_ptr<Module>> module = parseBitcodeFile(MemoryBufferRef(bitcode, "device"), *own.context);
      if (!module) throw tilecheck::Error("cannot read another file's device code: {}", toString(module.takeError()));
      // The linker would bring all that these list, each time.
      for (const char *list : {"llvm.used", "llvm.compiler.used", "llvm.global.annotations", "llvm.global_ctors"})
        if (GlobalVariable *variable = (*module)->getNamedGlobal(list)) variable->eraseFromParent();
      if (Linker::linkModules(*own.module, std::move(*module), Linker::LinkOnlyNeeded))
        throw tilecheck::Error("cannot link another file's device code");
    }
  }
}

} // namespace tilecheck::frontend
