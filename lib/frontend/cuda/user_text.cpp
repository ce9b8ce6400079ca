#include "user_text.h"

#include "device_module.h"

#include <clang/Lex/Preprocessor.h>

namespace tilecheck::frontend {
namespace {

using namespace clang;

/// Has every system header read as empty.
class IncludeFinder : public PPCallbacks {
public:
  IncludeFinder(Preprocessor &preprocessor, std::map<std::string, std::string> &found)
      : preprocessor(preprocessor), sources(preprocessor.getSourceManager()), found(found) {
    preprocessor.setTokenWatcher(
        [this](const Token &token) { depth += int(token.is(tok::l_brace)) - int(token.is(tok::r_brace)); });
  }

  void InclusionDirective(SourceLocation hash, const Token &, StringRef name, bool, CharSourceRange,
                          OptionalFileEntryRef file, StringRef, StringRef, const Module *, bool,
                          SrcMgr::CharacteristicKind kind) override {
    if (!file || !SrcMgr::isSystem(kind) || !isUsers(hash)) return;
    if (depth == 0 && !isConfigured) found.emplace(name, file->getName());
    sources.overrideFileContents(*file, llvm::MemoryBuffer::getMemBuffer(""));
  }
  // The precompiled header has it already.
  void FileSkipped(const FileEntryRef &file, const Token &, SrcMgr::CharacteristicKind) override {
    std::erase_if(found, [&](const auto &entry) { return entry.second == file.getName(); });
  }
  void MacroDefined(const Token &name, const MacroDirective *) override { noteChange(name); }
  void MacroUndefined(const Token &name, const MacroDefinition &, const MacroDirective *) override { noteChange(name); }

private:
  bool isUsers(SourceLocation location) const {
    return !sources.isInSystemHeader(location) && sources.getFileID(location) != preprocessor.getPredefinesFileID();
  }
  void noteChange(const Token &name) {
    isConfigured |= isUsers(name.getLocation()) && configuresLibraries(name.getIdentifierInfo()->getName());
  }

  Preprocessor &preprocessor;
  SourceManager &sources;
  std::map<std::string, std::string> &found;
  int depth = 0;
  bool isConfigured = false;
};

} // namespace

std::span<const UserText::Token> UserText::tokensIn(const ByteRange &range) const {
  const auto file = files.find(range.file);
  if (file == files.end() || range.end < range.begin) return {};
  return {std::ranges::lower_bound(file->second, range.begin, {}, &Token::offset),
          std::ranges::upper_bound(file->second, range.end, {}, &Token::offset)};
}

void UserText::remove(std::span<const ByteRange> ranges) {
  for (const ByteRange &range : ranges)
    for (const Token &token : tokensIn(range)) const_cast<Token &>(token).spelling.clear();
  for (auto &[file, tokens] : files) std::erase_if(tokens, [](const Token &token) { return token.spelling.empty(); });
  std::erase_if(files, [](const auto &file) { return file.second.empty(); });
}

UserText readUserText(Compiler &compiler, const std::string &seen) {
  UserText text;
  // Null for a system header.
  llvm::DenseMap<FileID, std::vector<UserText::Token> *> lists;
  compiler.preprocess(seen, [&](Preprocessor &preprocessor) {
    preprocessor.setTokenWatcher([&](const Token &token) {
      if (token.isAnnotation() || token.is(tok::eof)) return;
      const SourceManager &sources = preprocessor.getSourceManager();
      const auto [file, offset] = sources.getDecomposedExpansionLoc(token.getLocation());
      const auto [list, isNew] = lists.try_emplace(file);
      if (isNew && !sources.isInSystemHeader(token.getLocation()))
        list->second = &text.files[bytesOf(token.getLocation(), sources).file];
      if (list->second) list->second->push_back({offset, preprocessor.getSpelling(token)});
    });
  });
  // A file may be included more than once.
  for (auto &[file, tokens] : text.files) std::ranges::stable_sort(tokens, {}, &UserText::Token::offset);
  return text;
}

std::map<std::string, std::string> findSystemIncludes(Compiler &compiler) {
  std::map<std::string, std::string> found;
  compiler.preprocess(compiler.architecture, [&](Preprocessor &preprocessor) {
    preprocessor.addPPCallbacks(std::make_unique<IncludeFinder>(preprocessor, found));
  });
  return found;
}

} // namespace tilecheck::frontend
