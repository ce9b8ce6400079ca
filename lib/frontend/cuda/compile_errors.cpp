#include "compile_errors.h"

#include "device_source.h"
#include "user_text.h"

#include <clang/Basic/DiagnosticLex.h>
#include <clang/Basic/DiagnosticSema.h>
#include <fmt/ranges.h>

namespace tilecheck::frontend {
namespace {

using namespace clang;

constexpr size_t kDefaultErrorLimit = 1;

/// Whether a declaration that is not there would give this error.
bool lacksDeclaration(const CompileError &error) {
  return llvm::is_contained<unsigned>({diag::err_undeclared_var_use,
                                       diag::err_undeclared_use,
                                       diag::err_unknown_typename,
                                       diag::err_no_member,
                                       diag::err_no_member_template,
                                       diag::err_no_template,
                                       diag::err_typename_nested_not_found,
                                       diag::err_expected_namespace_name,
                                       diag::err_expected_class_or_namespace,
                                       diag::err_missing_type_specifier,
                                       diag::err_typecheck_decl_incomplete_type,
                                       diag::err_incomplete_member_access,
                                       diag::err_incomplete_type,
                                       diag::err_incomplete_nested_name_spec,
                                       diag::err_ovl_no_viable_function_in_call,
                                       diag::err_ovl_no_viable_member_function_in_call,
                                       diag::err_ovl_no_viable_function_in_init,
                                       diag::err_typecheck_invalid_operands,
                                       diag::err_typecheck_nonviable_condition,
                                       diag::err_pp_hash_error,
                                       diag::err_pp_expr_bad_token_lparen},
                                      error.id);
}

size_t errorLimitOf(const toolchain::CompileOptions &options) {
  size_t limit = kDefaultErrorLimit;
  for (StringRef flag : options.hostFlags)
    if (flag.consume_front("-ferror-limit=") || flag.consume_front("-fmax-errors=")) flag.getAsInteger(10, limit);
  return limit == 0 ? SIZE_MAX : limit;
}

/// Clang drops a statement that has an error, and with it the instantiations that it would have made. The names of the
/// templates are still among the function's tokens.
class LostInstances {
public:
  LostInstances(std::span<const FunctionOutline> functions, Compiler &compiler, TranslationUnit &unit)
      : functions(functions),
        text(readUserText(compiler, compiler.architecture)),
        request(compiler.request),
        unit(unit) {
    for (const FunctionOutline &function : functions)
      if (function.isTemplate && (function.isKernel || !function.isOnlyOnDevice))
        templates[function.name].push_back(&function);
  }

  void blame(std::span<const CompileError> errors) {
    for (const FunctionOutline &function : functions) {
      const auto error = llvm::find_if(errors, [&](const auto &one) { return function.text.contains(one.expansion); });
      if (error != errors.end() && !function.isOnlyOnDevice) follow(function, function.soundUses, *error);
    }
  }

private:
  void follow(const FunctionOutline &function, std::map<std::string, unsigned> soundUses, const CompileError &error) {
    ++soundUses[function.name];
    for (const UserText::Token &token : text.tokensIn(function.text)) {
      const auto named = templates.find(token.spelling);
      if (named == templates.end() || soundUses[token.spelling]-- != 0) continue;
      for (const FunctionOutline *lost : std::exchange(named->second, {})) {
        if (!lost->isKernel)
          follow(*lost, {}, error);
        else if (!isOthersCode(lost->place, request, unit.libraryFolders))
          addKernel(*lost, error);
      }
    }
  }

  void addKernel(const FunctionOutline &kernel, const CompileError &error) {
    unit.kernels.push_back({.name = kernel.name,
                            .fullName = kernel.name,
                            .place = kernel.place,
                            .error = "a launch of it is lost to " + error.text});
  }

  std::span<const FunctionOutline> functions;
  UserText text;
  const ParseRequest &request;
  TranslationUnit &unit;
  /// Those that have not been blamed yet.
  std::map<std::string, std::vector<const FunctionOutline *>> templates;
};

} // namespace

void reportErrors(const Reading &reading, std::span<const FunctionOutline> functions, Compiler &compiler,
                  TranslationUnit &unit) {
  // An error of any kind may follow from an earlier one.
  std::vector<CompileError> shown, skipped;
  std::optional<size_t> firstExplained;
  for (const CompileError &error : reading.errors) {
    if (error.place.file == kRequestFile) continue;
    if (!firstExplained && error.followsMissingHeader && lacksDeclaration(error)) firstExplained = shown.size();
    (firstExplained && !error.breaksKernel ? skipped : shown).push_back(error);
  }

  unit.missingHeaders = reading.missingHeaders;
  const std::string headers = fmt::format("'{}'", fmt::join(reading.missingHeaders, "', '"));
  if (!reading.missingHeaders.empty())
    unit.notices.push_back(fmt::format(
        "{}: went on without {} (not found; add -I){}", compiler.file, headers,
        skipped.empty() ? ""
                        : fmt::format(", and skipped the code around {} error(s) outside kernels, the first being {}",
                                      skipped.size(), skipped.front().text)));
  if (!skipped.empty()) LostInstances(functions, compiler, unit).blame(skipped);

  const size_t count = std::min(shown.size(), errorLimitOf(compiler.request.options));
  for (size_t index = 0; index < count; ++index) {
    std::string message = shown[index].text;
    if (firstExplained && index >= *firstExplained && lacksDeclaration(shown[index]))
      message += fmt::format("; the cause may be that {} was not found", headers);
    if (index + 1 == count && count < shown.size())
      message += fmt::format(" (and {} more, which '-- -ferror-limit=0' shows)", shown.size() - count);
    unit.errors.push_back(std::move(message));
  }
}

} // namespace tilecheck::frontend
