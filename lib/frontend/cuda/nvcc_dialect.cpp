#include "nvcc_dialect.h"

#include "tilecheck/core/libraries.h"

#include <clang/Basic/DiagnosticAST.h>
#include <clang/Basic/DiagnosticParse.h>
#include <clang/Basic/DiagnosticSema.h>
#include <clang/Lex/Lexer.h>

namespace tilecheck::frontend {
namespace {

using namespace clang;

struct RawToken {
  tok::TokenKind kind;
  size_t offset;
  StringRef text;

  size_t end() const { return offset + text.size(); }
  /// How many of `bracket` it consists of.
  size_t countOf(char bracket) const { return text.count(bracket) == text.size() ? text.size() : 0; }
};

/// Collects the changes to one file.
class Rewriter {
public:
  explicit Rewriter(std::string source) : text(std::move(source)) {
    LangOptions language;
    language.CPlusPlus = language.CPlusPlus11 = language.CPlusPlus14 = language.LineComment = language.CUDA = true;
    language.RawStringLiterals = true;
    Lexer lexer(SourceLocation(), language, text.data(), text.data(), text.data() + text.size());
    for (Token token; lexer.LexFromRawLexer(token), token.isNot(tok::eof);) {
      const size_t offset = lexer.getCurrentBufferOffset() - token.getLength();
      tokens.push_back({token.getKind(), offset, StringRef(text).substr(offset, token.getLength())});
    }
  }

  /// Visual Studio formats a launch as `k << <grid, block >> > (...)`.
  void joinChevrons() {
    for (size_t first = 1; first < tokens.size(); ++first) {
      size_t last = first, brackets = tokens[first].countOf('<');
      if (brackets == 0 || tokens[first - 1].text == "operator") continue;
      while (brackets < 3 && last + 1 < tokens.size() && tokens[last + 1].countOf('<') != 0)
        brackets += tokens[++last].countOf('<');
      if (brackets != 3) continue;
      join(first, last);
      joinClosing(last + 1);
      first = last;
    }
  }

  void mend(unsigned error, size_t offset) {
    const size_t at = std::ranges::upper_bound(tokens, offset, {}, &RawToken::offset) - tokens.begin() - 1;
    if (at + 1 >= tokens.size()) return;
    switch (error) {
    case diag::err_shared_var_init: return disguiseShared(at);
    case diag::err_cuda_nonstatic_constdev: return dropDevice(at);
    case diag::err_asm_invalid_escape:
    case diag::err_asm_invalid_operand_number: return mendAssembly(at, error == diag::err_asm_invalid_operand_number);
    case diag::err_asm_invalid_input_constraint: return passTextOperands();
    case diag::err_bound_member_function:
    case diag::err_ovl_unresolvable:
    case diag::err_template_kw_missing: return addTemplateKeyword(at);
    case diag::err_typename_missing: return addTypenameKeyword(at);
    case diag::err_expected:
      // nvcc needs no comma between the operands of `asm`.
      if (tokens[at].kind == tok::string_literal && at != 0 && tokens[at - 1].kind == tok::r_paren &&
          tokens[at + 1].kind == tok::l_paren)
        replace(tokens[at].offset, 0, ",");
      return;
    case diag::err_init_conversion_failed: return dropRestrictOfArrays();
    case diag::err_ovl_ambiguous_oper_binary:
      // `half2 sum; sum = {};` assigns a half2, where Clang would as soon make a __half2_raw.
      if (tokens[at].kind == tok::equal && tokens[at + 1].kind == tok::l_brace)
        replace(tokens[at].offset, 0, "->*__tilecheck::OwnType()");
      return;
    default: return;
    }
  }

  std::string result() const {
    std::string changed = text;
    for (const auto &[offset, edit] : llvm::reverse(edits)) changed.replace(offset, edit.first, edit.second);
    return changed;
  }

private:
  void replace(size_t offset, size_t length, std::string with) { edits[offset] = {length, std::move(with)}; }

  void blank(const RawToken &token) { replace(token.offset, token.text.size(), std::string(token.text.size(), ' ')); }

  /// Moves what lies between these tokens behind them.
  void join(size_t first, size_t last) {
    std::string joined, between;
    for (size_t at = first; at <= last; ++at) {
      joined += tokens[at].text;
      if (at != last) between += text.substr(tokens[at].end(), tokens[at + 1].offset - tokens[at].end());
    }
    replace(tokens[first].offset, joined.size() + between.size(), joined + between);
  }

  void joinClosing(size_t from) {
    int depth = 0;
    for (size_t last = from; last + 1 < tokens.size() && tokens[last].kind != tok::semi; ++last) {
      depth += int(tokens[last].kind == tok::l_paren) - int(tokens[last].kind == tok::r_paren);
      if (depth != 0 || tokens[last + 1].kind != tok::l_paren) continue;
      size_t first = last + 1, brackets = 0;
      while (brackets < 3 && tokens[first - 1].countOf('>') != 0) brackets += tokens[--first].countOf('>');
      if (brackets == 3) return join(first, last);
    }
  }

  /// The tokens of the declaration around `at`, as far as they can be told without parsing it.
  std::span<const RawToken> declarationAt(size_t at) const {
    size_t first = at, end = at;
    while (first > 0 && !llvm::is_contained({tok::semi, tok::l_brace, tok::r_brace}, tokens[first - 1].kind)) --first;
    while (end < tokens.size() && tokens[end].kind != tok::semi) ++end;
    return std::span(tokens).subspan(first, end - first);
  }

  /// nvcc takes `__shared__ cuda::barrier<...> b;` and runs no constructor. For Clang, the keyword becomes one of the
  /// same length that is turned back once the declaration has been accepted.
  void disguiseShared(size_t at) {
    const std::span<const RawToken> declaration = declarationAt(at);
    if (std::ranges::count(declaration, tok::equal, &RawToken::kind) != 0) return;
    const bool isStatic = std::ranges::count(declaration, "static", &RawToken::text) != 0;
    for (const RawToken &token : declaration)
      if (token.text == "__shared__") replace(token.offset, token.text.size(), isStatic ? "__tcstatic" : "__tcshared");
  }

  /// Nor does nvcc mind `__device__` beside `__shared__`.
  void dropDevice(size_t at) {
    const std::span<const RawToken> declaration = declarationAt(at);
    if (std::ranges::count(declaration, "__shared__", &RawToken::text) == 0) return;
    for (const RawToken &token : declaration)
      if (token.text == "__device__") blank(token);
  }

  /// nvcc takes `%laneid` for `%%laneid`, and looks at operand numbers only in code that it emits. A statement with a
  /// bad one becomes PTX that does not parse, so that a kernel that does reach it is not checked.
  void mendAssembly(size_t at, bool hasBadOperand) {
    const auto isPart = [&](size_t index) {
      return index < tokens.size() &&
             llvm::is_contained({tok::string_literal, tok::raw_identifier}, tokens[index].kind);
    };
    while (isPart(at - 1)) --at;
    for (; isPart(at); ++at)
      for (size_t offset = tokens[at].offset; offset + 2 < tokens[at].end(); ++offset) {
        if (text[offset] != '%') continue;
        const char next = text[offset + 1];
        if (next == '%') ++offset;
        if (llvm::isDigit(next) && hasBadOperand) replace(offset, 1, "?");
        if ((llvm::isAlpha(next) || next == '_') && !llvm::isDigit(text[offset + 2])) replace(offset, 1, "%%");
      }
  }

  /// nvcc takes `reducer.Sum<4>(x)` for a template even where the type of `reducer` is not known yet.
  void addTemplateKeyword(size_t at) {
    for (at = std::max<size_t>(at, 1); at + 1 < tokens.size() && tokens[at].kind != tok::l_paren; ++at)
      if (llvm::is_contained({tok::period, tok::arrow, tok::coloncolon}, tokens[at - 1].kind) &&
          tokens[at].kind == tok::raw_identifier && tokens[at + 1].kind == tok::less)
        return replace(tokens[at].offset, 0, "template ");
  }

  /// Clang makes up for a missing `typename` in a declaration, but drops a function that has `T::Type(x)`,
  /// `sizeof(T::Type)` or `f<T::Type>()`.
  void addTypenameKeyword(size_t at) {
    size_t end = at;
    while (end + 1 < tokens.size() && llvm::is_contained({tok::raw_identifier, tok::coloncolon}, tokens[end].kind))
      ++end;
    if (end >= at + 3 && tokens[end - 2].kind == tok::coloncolon &&
        llvm::is_contained({tok::l_paren, tok::r_paren, tok::l_brace, tok::comma, tok::greater, tok::greatergreater},
                           tokens[end].kind))
      replace(tokens[at].offset, 0, "typename ");
  }

  /// Clang cannot copy a struct that has `T *__restrict__ pointers[8]`. The keyword changes nothing that is checked.
  void dropRestrictOfArrays() {
    for (size_t at = 0; at + 2 < tokens.size(); ++at)
      if (tokens[at].text.starts_with("__restrict") && tokens[at + 2].kind == tok::l_square) blank(tokens[at]);
  }

  /// The constraint "C" puts a constant string into the instruction. "X" takes any operand, and the IR has the string.
  void passTextOperands() {
    for (size_t at = 1; at + 1 < tokens.size(); ++at)
      if (tokens[at].text == "\"C\"" && tokens[at + 1].kind == tok::l_paren && tokens[at - 1].text != "extern")
        replace(tokens[at].offset + 1, 1, "X");
  }

  const std::string text;
  std::vector<RawToken> tokens;
  /// For each offset, the length and the new text.
  std::map<size_t, std::pair<size_t, std::string>> edits;
};

} // namespace

bool isHarmless(const CompileError &error) {
  return llvm::is_contained<unsigned>(
      {diag::err_typename_missing, diag::err_typename_missing_template, diag::err_missing_dependent_template_keyword},
      error.id);
}

bool rewriteForClang(std::span<const CompileError> errors, Compiler &compiler) {
  std::map<std::string, Rewriter> files;
  for (const CompileError &error : errors)
    for (const ByteRange *start : {&error.spelling, &error.expansion}) {
      if (std::error_code absent;
          !std::filesystem::is_regular_file(start->file, absent) && !compiler.request.editedFiles.contains(start->file))
        continue;
      // The toolkit's own macros, such as `__device__`, are as they should be.
      if (start->file != error.expansion.file && isLibraryFile(start->file, compiler.libraryFolders)) continue;
      const auto [file, isNew] = files.try_emplace(start->file, compiler.peekAt(start->file));
      if (isNew) file->second.joinChevrons();
      file->second.mend(error.id, start->begin);
    }
  bool changed = false;
  for (const auto &[file, rewriter] : files) {
    std::string result = rewriter.result();
    // Clang refuses a precompiled header if any of its files is replaced, even by the same text.
    if (result == compiler.peekAt(file)) continue;
    changed = true;
    compiler.textOf(file) = std::move(result);
  }
  return changed;
}

} // namespace tilecheck::frontend
