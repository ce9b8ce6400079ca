#include "interpreter.h"

#include "tilecheck/symbolic/inspect.h"

#include <clang/AST/ASTContext.h>

namespace tilecheck::frontend::host {

using namespace clang;
using namespace symbolic;

namespace {

constexpr size_t kMaxTexts = 8;

/// What a pointer pointed to before it was converted to `void *`.
QualType pointeeOf(const Expr *pointer) {
  const QualType type = pointer->IgnoreParenCasts()->getType();
  return type->isPointerType() ? type->getPointeeType() : type;
}

} // namespace

Term Interpreter::parseNumber(const Call &call, const Term &text) {
  const ScalarType type = *program.scalarTypeOf(call.expression->getType());
  Term number;
  for (const Alternative &one : alternativesOf(text, kMaxTexts).value_or(std::vector<Alternative>{})) {
    Term value;
    if (const auto literal = literals.find(one.value); literal != literals.end()) {
      int64_t parsed = 0;
      value = StringRef(literal->second).getAsInteger(10, parsed) ? unknown(call.expression)
                                                                  : constant(type.width(), parsed);
    } else {
      // The command line and the environment stay as they are; a buffer may hold another text each time.
      const bool isSteady = isInput(one.value) && (isWholeProgram || numbers.contains(one.value));
      value = unknown(call.expression, {}, Origin::Input);
      if (isSteady) value = numbers[one.value].try_emplace(call.callee->getCanonicalDecl(), value).first->second;
    }
    number = number ? select(one.condition, value, number) : value;
  }
  return number;
}

Term Interpreter::readEnvironment(const Call &call) {
  const auto name = literals.find(call.arguments[0]);
  if (name == literals.end()) return {};
  const uint64_t slot = environmentSlots.try_emplace(name->second, environmentSlots.size()).first->second;
  // An ordinary run sets no variable.
  Term text = memory.load(environment + 8 * slot, 8, {"getenv(\"" + name->second + "\")", Origin::Input, false, 0});
  numbers.try_emplace(text);
  return text;
}

Term Interpreter::callC(const Call &call, StringRef name) {
  const std::vector<Term> &arguments = call.arguments;
  name.consume_front("__builtin_");
  if (isAnyOf(name, {"printf", "fprintf", "puts", "fputs", "fflush", "free"})) return unknown(call.expression);
  if (isAnyOf(name, {"malloc", "calloc", "aligned_alloc"})) return memory.allocate();
  if (isAnyOf(name, {"getenv", "secure_getenv"})) return readEnvironment(call);
  if (isAnyOf(name, {"setenv", "putenv", "unsetenv", "clearenv"})) memory.forget(environment);
  if (isAnyOf(name, {"atoi", "atol", "atoll"})) return parseNumber(call, arguments[0]);
  if (arguments.size() == 3 && arguments[1].is(0) && arguments[2].is(10)) {
    if (isAnyOf(name, {"strtol", "strtoll", "strtoul", "strtoull"})) return parseNumber(call, arguments[0]);
    if (isAnyOf(name, {"stoi", "stol", "stoll", "stoul", "stoull"}))
      return parseNumber(call, memory.load(arguments[0], 8, kPointer));
  }
  if (name == "fread" && arguments.size() == 4) {
    overwrite(arguments[0], call.argumentExpressions[0], arguments[1] * arguments[2], Origin::Input);
    return unknown(call.expression);
  }
  if (!isAnyOf(name, {"memset", "memcpy", "memmove"}) || arguments.size() != 3) return {};
  const QualType type = pointeeOf(call.argumentExpressions[0]);
  const bool isWhole = program.sizeOf(type) != 0 && arguments[2].is(program.sizeOf(type));
  if (name == "memset" && arguments[1].is(0) && isWhole) {
    zero(arguments[0], type);
  } else if (name != "memset" && isWhole) {
    copy(arguments[0], arguments[1], type);
  } else {
    if (name != "memset") memory.escapeContents(arguments[1]);
    overwrite(arguments[0], call.argumentExpressions[0], arguments[2], Origin::Untracked);
  }
  return arguments[0];
}

} // namespace tilecheck::frontend::host
