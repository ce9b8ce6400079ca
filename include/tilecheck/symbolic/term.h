#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

namespace tilecheck::symbolic {

/// The operations of SMT-LIB's bit-vectors, with their results for a zero divisor and an oversized shift.
enum class Op : uint8_t {
  Constant,
  Symbol,
  Add,
  Sub,
  Mul,
  UDiv,
  SDiv,
  URem,
  SRem,
  And,
  Or,
  Xor,
  Shl,
  LShr,
  AShr,
  Equal,
  ULess,
  SLess,
  ZeroExtend,
  SignExtend,
  Truncate,
  Select,
};

/// Why a value is not known.
enum class Origin : uint8_t {
  /// Whoever runs or calls the code chooses it: a command-line number, a parameter of a function with no caller.
  Input,
  /// The program computes it in a way that was not followed, so it may never take a given value.
  Untracked,
  /// A value of an input that code which was not followed may refuse, as a validator in another file does.
  Refused,
};

struct SymbolInfo {
  /// As the source would write it: "n", "options.rows".
  std::string name;
  Origin origin = Origin::Untracked;
  bool isSigned = false;
  /// A value that it really takes in an ordinary run: cudaSuccess for a status, 132 for the number of SMs.
  std::optional<uint64_t> typical;
};

/// An immutable bit-vector expression, 1 to 64 bits wide; a truth value has one bit. Terms of equal structure are
/// one object, so comparing is cheap. Any thread may make and share them. A default-constructed term is empty.
class Term {
public:
  struct Node;

  Term() = default;
  explicit Term(std::shared_ptr<const Node> node) : node(std::move(node)) {}

  explicit operator bool() const { return node != nullptr; }
  bool operator==(const Term &) const = default;

  Op op() const;
  unsigned width() const;
  std::span<const Term> operands() const;
  const Term &operator[](size_t operand) const { return operands()[operand]; }
  /// Zero-extended; nothing unless the term is a constant.
  std::optional<uint64_t> value() const;
  bool is(uint64_t constant) const { return value() == constant; }
  /// Only for a symbol.
  const SymbolInfo &info() const;
  /// The longest path to a leaf.
  unsigned depth() const;

  struct Hash {
    size_t operator()(const Term &term) const { return std::hash<const Node *>()(term.node.get()); }
  };

private:
  std::shared_ptr<const Node> node;
};

template <class Value> using TermMap = std::unordered_map<Term, Value, Term::Hash>;
using TermSet = std::unordered_set<Term, Term::Hash>;

} // namespace tilecheck::symbolic
