#include "pointer_origin.h"
#include "tilecheck/core/error.h"

#include <llvm/ADT/SmallString.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/DiagnosticPrinter.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/BuryPointer.h>
#include <llvm/Support/CrashRecoveryContext.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/Transforms/Utils/Cloning.h>

namespace tilecheck::frontend {
namespace {

using namespace llvm;

void replaceByAssembly(CallInst &call, Value *input, const std::string &text, const char *constraints) {
  FunctionType *type = FunctionType::get(call.getType(), {input->getType()}, false);
  CallInst *assembly =
      CallInst::Create(type, InlineAsm::get(type, text, constraints, true), {input}, "", call.getIterator());
  assembly->setDebugLoc(call.getDebugLoc());
  call.replaceAllUsesWith(assembly);
  call.eraseFromParent();
}

void markGridValues(Function &function) {
  for (const std::string name : {"ctaid.x", "ctaid.y", "ctaid.z", "nctaid.x", "nctaid.y", "nctaid.z"})
    for (CallInst *call : callsOf(function, "llvm.nvvm.read.ptx.sreg." + name)) {
      Instruction *read = call->clone();
      read->insertBefore(call->getIterator());
      replaceByAssembly(*call, read, fmt::format("tc.copy.b32 $0, $1, {};", kGridValue), "=r,r");
    }
}

/// Code reads `half parts[8]` as one `float4`, which works since nvcc keeps such an array in registers.
void alignLocals(Function &function) {
  for (Instruction &instruction : instructions(function))
    if (auto *local = dyn_cast<AllocaInst>(&instruction)) local->setAlignment(std::max(local->getAlign(), Align(16)));
}

void lowerMarkers(Function &function) {
  markGridValues(function);
  for (CallInst *call : callsOf(function, kViewFunction))
    replaceByAssembly(*call, call->getArgOperand(0), fmt::format("tc.copy.b64 $0, $1, {};", constantArgument(*call, 1)),
                      "=l,l");
  for (CallInst *call : callsOf(function, kMarkFunction))
    replaceByAssembly(*call, call->getArgOperand(1), fmt::format("tc.mark {}, $0;", constantArgument(*call, 0)), "l");
}

std::unique_ptr<TargetMachine> makeMachine(const Function &kernel, const std::string &target) {
  LLVMInitializeNVPTXTargetInfo();
  LLVMInitializeNVPTXTarget();
  LLVMInitializeNVPTXTargetMC();
  LLVMInitializeNVPTXAsmPrinter();
  const Triple &triple = kernel.getParent()->getTargetTriple();
  std::string problem;
  const Target *backEnd = TargetRegistry::lookupTarget(triple, problem);
  if (!backEnd) throw tilecheck::Error("{}", problem);
  const StringRef features = kernel.getFnAttribute("target-features").getValueAsString();
  return std::unique_ptr<TargetMachine>(
      backEnd->createTargetMachine(triple, target, features, {}, std::nullopt, std::nullopt, CodeGenOptLevel::None));
}

/// They were volatile only to keep their width. The simulator would take a loop of them for a spin.
std::string withPlainVectorLoads(std::string ptx) {
  constexpr std::string_view kVolatile = "ld.volatile.shared.v", kPlain = "ld.shared.v";
  for (size_t at = ptx.find(kVolatile); at != std::string::npos; at = ptx.find(kVolatile, at))
    ptx.replace(at, kVolatile.size(), kPlain);
  return ptx;
}

void keepError(const DiagnosticInfo *diagnostic, void *problem) {
  std::string &text = *static_cast<std::string *>(problem);
  if (diagnostic->getSeverity() != DS_Error || !text.empty()) return;
  raw_string_ostream stream(text);
  DiagnosticPrinterRawOStream printer(stream);
  diagnostic->print(printer);
}

void leaveOnFatalError(void *problem, const char *reason, bool) {
  *static_cast<std::string *>(problem) = reason;
  CrashRecoveryContext::GetCurrent()->HandleExit(1);
}

} // namespace

std::string lowerToPtx(const MarkedKernel &kernel, const std::string &target) {
  std::unique_ptr<Module> module = CloneModule(*kernel.module);
  for (Function &function : *module) {
    alignLocals(function);
    lowerMarkers(function);
  }
  const std::unique_ptr<TargetMachine> machine = makeMachine(*kernel.function, target);

  // LLVM ends the process on an instruction that the target lacks, which must fail this kernel alone.
  std::string problem;
  const ScopedFatalErrorHandler fatalErrors(leaveOnFatalError, &problem);
  module->getContext().setDiagnosticHandlerCallBack(keepError, &problem);
  CrashRecoveryContext::Enable();
  SmallString<0> text;
  const bool finished = CrashRecoveryContext().RunSafely([&] {
    raw_svector_ostream stream(text);
    legacy::PassManager passes;
    machine->addPassesToEmitFile(passes, stream, nullptr, CodeGenFileType::AssemblyFile);
    passes.run(*module);
  });
  CrashRecoveryContext::Disable();
  module->getContext().setDiagnosticHandlerCallBack(nullptr);
  if (finished && problem.empty()) return withPlainVectorLoads(std::string(text));
  // The abandoned passes still point into the module.
  if (!finished) BuryPointer(std::move(module));
  throw tilecheck::Error("LLVM cannot compile it for {}: {}", target, problem.substr(0, problem.find('\n')));
}

} // namespace tilecheck::frontend
