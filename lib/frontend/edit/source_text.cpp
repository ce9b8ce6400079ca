#include "source_text.h"

#include <clang/AST/ASTContext.h>
#include <clang/Basic/SourceManager.h>
#include <clang/Lex/Lexer.h>

#include <algorithm>

namespace tilecheck::frontend {

using namespace clang;

Place SourceText::placeOf(SourceLocation location) const {
  const SourceManager &sources = context.getSourceManager();
  // An edit is made to the file itself, whatever a `#line` says.
  const PresumedLoc where = sources.getPresumedLoc(sources.getExpansionLoc(location), false);
  if (where.isInvalid()) return {};
  return {std::filesystem::absolute(where.getFilename()).lexically_normal(), where.getLine(), where.getColumn()};
}

Stretch SourceText::around(SourceRange tokens) const {
  return {placeOf(tokens.getBegin()), placeOf(context.getSourceManager().getExpansionRange(tokens.getEnd()).getEnd())};
}

std::optional<Rewrite> SourceText::exactly(SourceRange tokens) const {
  const SourceManager &sources = context.getSourceManager();
  const CharSourceRange range =
      Lexer::makeFileCharRange(CharSourceRange::getTokenRange(tokens), sources, context.getLangOpts());
  if (range.isInvalid()) return std::nullopt;
  return Rewrite{{placeOf(range.getBegin()), placeOf(range.getEnd())},
                 Lexer::getSourceText(range, sources, context.getLangOpts()).str()};
}

std::string SourceText::textOf(SourceRange tokens) const {
  return Lexer::getSourceText(CharSourceRange::getTokenRange(tokens), context.getSourceManager(), context.getLangOpts())
      .str();
}

void SourceText::see(SourceLocation name) { seen.insert(context.getSourceManager().getSpellingLoc(name)); }

bool SourceText::isSeenEverywhere(const NamedDecl &declaration, const std::optional<Stretch> &scope) {
  if (declaration.getIdentifier() == nullptr) return false;
  const File &file = fileOf(declaration.getLocation());
  const auto mentionsIn = [&](const auto &index) {
    const auto found = index.find(declaration.getName());
    return found == index.end() ? ArrayRef<Mention>() : ArrayRef(found->second);
  };
  ArrayRef<Mention> code = mentionsIn(file.inCode);
  if (scope)
    code = {std::ranges::lower_bound(code, scope->begin, {}, &Mention::place),
            std::ranges::upper_bound(code, scope->end, {}, &Mention::place)};
  const auto isSeen = [&](const Mention &mention) { return seen.contains(mention.location); };
  return llvm::all_of(code, isSeen) && llvm::all_of(mentionsIn(file.inMacros), isSeen);
}

std::optional<Stretch> SourceText::branchAround(SourceLocation location, Stretch block, const Stretch &function) {
  const Place place = placeOf(location);
  const std::map<Place, Conditional> &all = fileOf(location).conditionals;
  for (auto next = all.lower_bound(function.begin); next != all.end() && next->first < function.end; ++next) {
    const std::vector<Place> &directives = next->second.directives;
    const auto after = std::ranges::upper_bound(directives, place);
    if (after != directives.begin() && after != directives.end())
      block = {std::max(block.begin, after[-1]), std::min(block.end, *after)};
    else if (next->second.steersControl)
      return std::nullopt;
  }
  return block;
}

const SourceText::File &SourceText::fileOf(SourceLocation location) {
  const SourceManager &sources = context.getSourceManager();
  const FileID id = sources.getFileID(sources.getExpansionLoc(location));
  const auto known = files.find(id);
  return known != files.end() ? known->second : files[id] = read(id);
}

SourceText::File SourceText::read(FileID id) const {
  struct Open {
    Conditional conditional;
    int braces = 0;
    bool isAmidStatement = false;
  };
  const SourceManager &sources = context.getSourceManager();
  Lexer lexer(id, sources.getBufferOrFake(id), sources, context.getLangOpts());
  const std::string path = placeOf(sources.getLocForStartOfFile(id)).file;
  const auto mentionOf = [&](const Token &token) {
    const SourceLocation at = token.getLocation();
    return Mention{at, {path, sources.getSpellingLineNumber(at), sources.getSpellingColumnNumber(at)}};
  };
  File file;
  std::vector<Open> open;
  const auto takeDirective = [&](StringRef name, const Token &token) {
    if (name.starts_with("if")) open.emplace_back();
    if (open.empty() || !(name.starts_with("if") || name.starts_with("el") || name == "endif")) return;
    Open &innermost = open.back();
    innermost.conditional.directives.push_back(mentionOf(token).place);
    innermost.conditional.steersControl |= innermost.braces != 0 || innermost.isAmidStatement;
    if (name != "endif") return;
    file.conditionals[innermost.conditional.directives.front()] = innermost.conditional;
    open.pop_back();
  };

  bool isInDirective = false, followsHash = false;
  Token token;
  for (lexer.LexFromRawLexer(token); token.isNot(tok::eof); lexer.LexFromRawLexer(token)) {
    const StringRef name = token.is(tok::raw_identifier) ? token.getRawIdentifier() : "";
    if (token.isAtStartOfLine()) isInDirective = token.is(tok::hash);
    if (std::exchange(followsHash, token.isAtStartOfLine() && isInDirective)) takeDirective(name, token);
    if (!name.empty()) (isInDirective ? file.inMacros : file.inCode)[name].push_back(mentionOf(token));
    if (isInDirective) continue;
    for (Open &outer : open) {
      outer.braces += int(token.is(tok::l_brace)) - int(token.is(tok::r_brace));
      outer.isAmidStatement = !token.isOneOf(tok::semi, tok::r_brace);
      outer.conditional.steersControl |= name == "return" || name == "break" || name == "continue" || name == "goto";
    }
  }
  return file;
}

} // namespace tilecheck::frontend
