#include "lexer.h"

#include "tilecheck/core/error.h"
#include "tilecheck/core/texts.h"

#include <algorithm>

namespace tilecheck::ptx {
namespace {

bool isDigit(char letter) { return letter >= '0' && letter <= '9'; }
bool isWordLetter(char letter) {
  return isDigit(letter) || ((letter | 0x20) >= 'a' && (letter | 0x20) <= 'z') || letter == '_' || letter == '$';
}

/// `#line 7` or `# 7`: of the preprocessor's directives, ptxas takes only these.
bool startsLineMarker(std::string_view text) {
  if (!text.starts_with('#')) return false;
  text.remove_prefix(std::min(text.find_first_not_of(" \t", 1), text.size()));
  return text.starts_with("line") || (!text.empty() && isDigit(text[0]));
}

/// `.5` and `.5e3`, but not the modifier `.2d`.
bool startsFraction(std::string_view text) {
  if (text.size() < 2 || text[0] != '.' || !isDigit(text[1])) return false;
  const size_t end = text.find_first_not_of("0123456789", 1);
  return end == std::string_view::npos || !isWordLetter(text[end]) || (text[end] | 0x20) == 'e';
}

bool startsDoubleSymbol(std::string_view text) {
  constexpr std::string_view kSymbols[] = {"<<", ">>", "<=", ">=", "==", "!=", "&&", "||"};
  return text.size() >= 2 && std::ranges::any_of(kSymbols, [&](std::string_view symbol) {
           return symbol[0] == text[0] && symbol[1] == text[1];
         });
}

} // namespace

Lexer::Lexer(std::string_view text, std::string_view fileName) : rest(text), fileName(fileName) {
  if (rest.starts_with(kByteOrderMark)) rest.remove_prefix(kByteOrderMark.size());
  next();
}

void Lexer::skipBlanks() {
  while (!rest.empty()) {
    size_t length = 1;
    if (rest.starts_with("//") || startsLineMarker(rest))
      length = rest.find('\n');
    else if (rest.starts_with("/*"))
      length = std::min(rest.find("*/", 2), rest.size()) + 2;
    else if (static_cast<unsigned char>(rest.front()) > ' ')
      return;
    const std::string_view blank = rest.substr(0, length);
    line += std::ranges::count(blank, '\n');
    rest.remove_prefix(blank.size());
  }
}

size_t Lexer::endOfWord(size_t start) const {
  size_t end = start;
  while (end < rest.size()) {
    if (isWordLetter(rest[end]))
      ++end;
    else if (rest.substr(end).starts_with("::"))
      end += 2;
    else
      break;
  }
  return end;
}

size_t Lexer::endOfNumber() const {
  const bool isDecimal = rest.size() < 2 || std::string_view("xXfFdDbB").find(rest[1]) == std::string_view::npos;
  size_t end = 0;
  for (; end < rest.size(); ++end) {
    const bool signsExponent = (rest[end] == '+' || rest[end] == '-') && (rest[end - 1] | 0x20) == 'e';
    const bool continuesDecimal = isDecimal && (rest[end] == '.' || signsExponent);
    if (!isWordLetter(rest[end]) && !continuesDecimal) break;
  }
  return end;
}

Token Lexer::next() {
  using enum Token::Kind;
  const Token previous = token;
  skipBlanks();
  const auto take = [&](Token::Kind kind, size_t begin, size_t end, size_t closing = 0) {
    token = {kind, rest.substr(begin, end - begin), line};
    rest.remove_prefix(std::min(end + closing, rest.size()));
  };
  if (rest.empty()) {
    take(End, 0, 0);
  } else if (isDigit(rest[0]) || startsFraction(rest)) {
    take(Number, 0, endOfNumber());
  } else if (isWordLetter(rest[0]) || (rest[0] == '%' && endOfWord(1) > 1)) {
    take(Name, 0, endOfWord(1));
  } else if (rest[0] == '.' && endOfWord(1) > 1) {
    take(Dotted, 1, endOfWord(1));
  } else if (rest[0] == '"') {
    size_t end = 1;
    while (end < rest.size() && rest[end] != '"') end += rest[end] == '\\' ? 2 : 1;
    take(String, 1, end, 1);
  } else {
    take(Symbol, 0, startsDoubleSymbol(rest) ? 2 : 1);
  }
  return previous;
}

bool Lexer::accept(std::string_view symbol) {
  if (!at(symbol)) return false;
  next();
  return true;
}

bool Lexer::acceptDotted(std::string_view word) {
  if (!at(Token::Kind::Dotted) || token.text != word) return false;
  next();
  return true;
}

void Lexer::expect(std::string_view symbol) {
  if (!accept(symbol)) failExpecting(fmt::format("'{}'", symbol));
}

std::string_view Lexer::expect(Token::Kind kind, std::string_view what) {
  if (!at(kind)) failExpecting(what);
  return next().text;
}

void Lexer::skipBraces() {
  expect("{");
  for (int depth = 1; depth > 0; next()) {
    if (at(Token::Kind::End)) failExpecting("'}'");
    depth += int(at("{")) - int(at("}"));
  }
}

void Lexer::fail(std::string_view problem) const { throw Error("{}:{}: {}", fileName, token.line, problem); }

void Lexer::failExpecting(std::string_view what) const {
  constexpr size_t kShown = 40;
  if (at(Token::Kind::End)) fail(fmt::format("expected {} before the end of the PTX", what));
  fail(fmt::format("expected {} but found {:?}", what,
                   (at(Token::Kind::Dotted) ? "." : "") + std::string(token.text.substr(0, kShown))));
}

} // namespace tilecheck::ptx
