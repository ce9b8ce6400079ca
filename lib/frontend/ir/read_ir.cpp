// Makes a TranslationUnit of LLVM IR from Clang, Numba, CUDA.jl or any other compiler for NVPTX.
#include "description.h"
#include "julia_runtime.h"
#include "pointer_origin.h"
#include "shared_arrays.h"
#include "tilecheck/core/error.h"
#include "tilecheck/core/names.h"
#include "tilecheck/symbolic/build.h"

#include <llvm/Analysis/InstructionSimplify.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Verifier.h>
#include <llvm/IRReader/IRReader.h>
#include <llvm/Linker/Linker.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/SourceMgr.h>
#include <llvm/Transforms/Scalar.h>
#include <llvm/Transforms/Utils/Local.h>

namespace tilecheck::frontend {
namespace {

using namespace llvm;
using toolchain::Path;

constexpr size_t kMaxFields = 256, kMaxRounds = 40;

std::unique_ptr<Module> load(const Path &file, LLVMContext &context) {
  SMDiagnostic problem;
  const std::string content = toolchain::readFile(file);
  std::unique_ptr<Module> module = parseIR(MemoryBufferRef(content, file.native()), problem, context);
  if (!module) throw tilecheck::Error("{}:{}: {}", file.string(), problem.getLineNo(), problem.getMessage().str());
  if (module->getTargetTriple().getArch() != Triple::nvptx64)
    throw tilecheck::Error("'{}' is for '{}', and not for nvptx64", file.string(), module->getTargetTriple().str());
  std::string complaint;
  if (raw_string_ostream stream(complaint); verifyModule(*module, &stream))
    throw tilecheck::Error("'{}' is not valid IR: {}", file.string(), complaint.substr(0, complaint.find('\n')));
  module->setDataLayout(module->getTargetTriple().computeDataLayout());
  return module;
}

std::unique_ptr<Module> loadAll(const std::vector<Path> &files, LLVMContext &context) {
  if (files.empty()) throw tilecheck::Error("the launch description names no module");
  std::unique_ptr<Module> whole = load(files.front(), context);
  for (const Path &file : drop_begin(files))
    if (Linker::linkModules(*whole, load(file, context), Linker::OverrideFromSrc))
      throw tilecheck::Error("cannot link '{}'", file.string());
  return whole;
}

/// The files of a language's own library, which it names without their folder.
void addLibraryFiles(const Module &module, std::vector<std::string> &libraryFolders) {
  DebugInfoFinder finder;
  finder.processModule(module);
  for (const DISubprogram *function : finder.subprograms()) {
    if (!function->getFile()) continue;
    const std::string path = pathOf(*function->getFile());
    std::error_code absent;
    if (!std::filesystem::exists(path, absent) && !is_contained(libraryFolders, path)) libraryFolders.push_back(path);
  }
}

/// These compilers pass arrays and iterators around as aggregates, and results through flags. No access is touched.
void dissolveAggregates(Function &kernel) {
  legacy::FunctionPassManager passes(kernel.getParent());
  passes.add(createSROAPass());
  passes.add(createCFGSimplificationPass(SimplifyCFGOptions().speculateBlocks(false).setSimplifyCondBranch(true)));
  bool changed = true;
  for (unsigned round = 0; round < kMaxRounds && changed; ++round) {
    changed = passes.run(kernel);
    // From the end, so that one round removes a whole chain of dead code.
    std::vector<Instruction *> all;
    for (Instruction &instruction : instructions(kernel)) all.push_back(&instruction);
    for (Instruction *each : reverse(all)) {
      Instruction &instruction = *each;
      if (instruction.mayReadOrWriteMemory() || isa<CallInst, GetElementPtrInst>(instruction)) continue;
      Value *simpler = nullptr;
      if (auto *part = dyn_cast<ExtractValueInst>(&instruction))
        simpler = FindInsertedValue(part->getAggregateOperand(), part->getIndices());
      if (!simpler) simpler = simplifyInstruction(&instruction, {kernel.getDataLayout()});
      if (simpler && simpler != &instruction) instruction.replaceAllUsesWith(simpler);
      if (!isInstructionTriviallyDead(&instruction)) continue;
      instruction.eraseFromParent();
      changed = true;
    }
  }
}

void addFields(Type *type, ArgumentField field, const DataLayout &layout, std::vector<ArgumentField> &fields) {
  if (type->isAggregateType()) {
    auto *record = dyn_cast<StructType>(type);
    const uint64_t count = record ? record->getNumElements() : type->getArrayNumElements();
    for (unsigned index = 0; index < count && fields.size() < kMaxFields; ++index) {
      Type *part = record ? record->getElementType(index) : type->getArrayElementType();
      ArgumentField inner = field;
      inner.name += "." + std::to_string(index);
      inner.offset +=
          record ? layout.getStructLayout(record)->getElementOffset(index) : index * layout.getTypeAllocSize(part);
      addFields(part, std::move(inner), layout, fields);
    }
    return;
  }
  field.bytes = layout.getTypeStoreSize(type);
  if (field.bytes > 8 || type->isVectorTy()) return;
  field.kind = type->isPointerTy()   ? ArgumentField::Kind::Pointer
               : type->isIntegerTy() ? ArgumentField::Kind::Integer
                                     : ArgumentField::Kind::Float;
  const symbolic::SymbolInfo label{field.name, symbolic::Origin::Input, true};
  field.value = type->isPointerTy() ? symbolic::symbol(1, {field.name, symbolic::Origin::Untracked, false, 1})
                                    : symbolic::symbol(8 * field.bytes, label);
  fields.push_back(std::move(field));
}

/// A parameter with no name is `arg0`, and a member of it `arg0.1`.
std::vector<ArgumentField> fieldsOf(const Function &kernel) {
  std::vector<ArgumentField> fields;
  for (const Argument &parameter : kernel.args())
    addFields(parameter.hasByValAttr() ? parameter.getParamByValType() : parameter.getType(),
              {.name = parameter.hasName() ? parameter.getName().str() : "arg" + std::to_string(parameter.getArgNo()),
               .parameter = parameter.getArgNo()},
              kernel.getDataLayout(), fields);
  return fields;
}

void addSites(const Function &function, const SourceKernel &kernel, const LaunchDescription &description,
              TranslationUnit &unit) {
  if (description.launches.empty()) {
    unit.launches.push_back(invisibleSite(kernel.symbol, kernel.place));
    unit.launches.back().arguments = fieldsOf(function);
  }
  for (LaunchSite site : description.launches) {
    site.kernelSymbol = kernel.symbol;
    if (site.place.file.empty()) site.place = kernel.place;
    std::vector<ArgumentField> fields = fieldsOf(function);
    for (const ArgumentField &given : site.arguments) {
      const auto field = find_if(fields, [&](const ArgumentField &one) {
        return one.parameter == given.parameter && one.offset == given.offset && one.bytes == given.bytes;
      });
      if (field == fields.end())
        throw tilecheck::Error("'{}' has no parameter where the launch puts '{}'", kernel.name, given.name);
      *field = given;
    }
    site.arguments = std::move(fields);
    unit.launches.push_back(std::move(site));
  }
}

SourceKernel describeKernel(Function &function, const LaunchDescription &description, const Path &file) {
  const DISubprogram *source = function.getSubprogram();
  SourceKernel kernel{.name = description.name.empty() ? sourceName(function.getName()) : description.name,
                      .symbol = function.getName().str()};
  kernel.fullName = kernel.name;
  kernel.place = source && source->getFile() ? Place{pathOf(*source->getFile()), source->getLine()} : Place{file};
  return kernel;
}

} // namespace

TranslationUnit readIr(const ParseRequest &request) {
  const LaunchDescription description =
      isLaunchDescription(request.file) ? readDescription(request.file) : LaunchDescription{{request.file}};
  TranslationUnit unit{.inputs = {request.file},
                       .libraryFolders = description.libraryFolders,
                       .device = std::make_shared<DeviceModule>()};
  unit.inputs.insert(description.modules.begin(), description.modules.end());
  DeviceModule &device = *unit.device;
  device.libdevice = request.toolkit.libdevice();
  device.capability = findArch(request.target).capability;
  device.context->setDiscardValueNames(false);
  device.module = loadAll(description.modules, *device.context);
  addLibraryFiles(*device.module, unit.libraryFolders);
  stripNonLineTableDebugInfo(*device.module);
  simplifyExceptions(*device.module);
  markUses(*device.module);

  std::vector<Function *> kernels;
  for (Function &function : *device.module)
    if (function.getCallingConv() == CallingConv::PTX_Kernel && !function.isDeclaration()) kernels.push_back(&function);
  if (kernels.size() != 1 && !description.launches.empty())
    throw tilecheck::Error("'{}' describes the launch of one kernel, and its modules hold {}", request.file.string(),
                           kernels.size());
  for (Function *function : kernels) {
    function->addFnAttr("target-features", "+ptx90");
    function->addFnAttr("target-cpu", request.target);
    device.flatten(*function);
    dropCollectorSpaces(*function);
    dissolveAggregates(*function);
    exposeBoundsChecks(*function);
    SourceKernel kernel = describeKernel(*function, description, request.file);
    kernel.arrays = declareArrays(*function, unit);
    for (const SharedArray &array : kernel.arrays) unit.inputs.insert(array.place.file);
    addSites(*function, kernel, description, unit);
    unit.kernels.push_back(std::move(kernel));
  }
  return unit;
}

} // namespace tilecheck::frontend
