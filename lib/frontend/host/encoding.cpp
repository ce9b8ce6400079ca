#include "encoding.h"

#include "tilecheck/frontend/other_files.h"
#include "tilecheck/symbolic/build.h"

#include <algorithm>
#include <iomanip>
#include <sstream>

namespace tilecheck::frontend {
namespace {

using namespace symbolic;

template <class T>
concept Number = std::is_integral_v<T> || std::is_enum_v<T>;

// Each lists a type's members once, for writing and for reading.
void members(auto &pass, Place &place) { pass(place.file, place.line, place.column); }
void members(auto &pass, SymbolInfo &info) { pass(info.name, info.origin, info.isSigned, info.typical); }
void members(auto &pass, SymbolicDim3 &extent) { pass(extent[0], extent[1], extent[2]); }
void members(auto &pass, ArgumentField &field) {
  pass(field.name, field.kind, field.parameter, field.offset, field.bytes, field.value, field.buffer,
       field.bufferOffset);
}
void members(auto &pass, LaunchSite &site) {
  pass(site.kernelSymbol, site.place, site.callPath, site.grid, site.block, site.cluster, site.dynamicBytes,
       site.optInBytes, site.arguments, site.conditions);
}
void members(auto &pass, FileSummary::Entry &entry) { pass(entry.name, entry.launches, entry.callees); }
void members(auto &pass, FileSummary &file) {
  pass(file.entries, file.calls, file.values, file.imports, file.deviceImports, file.optIns, file.isComplete,
       file.usesTarget);
}
void members(auto &pass, OtherFiles &files) {
  pass(files.calls, files.values, files.optIns, files.wantsSummary, files.foreignNames, files.offeredNames);
}

class Writer {
public:
  void operator()(const auto &...values) { (write(values), ...); }

  std::string text() const {
    std::string line = stream.str();
    std::ranges::replace(line, '\n', ' ');
    return line;
  }

private:
  template <class T> void write(const T &value) {
    if constexpr (Number<T>) {
      stream << uint64_t(value) << ' ';
    } else if constexpr (requires { members(*this, std::declval<T &>()); }) {
      T copy = value;
      members(*this, copy);
    } else {
      write(value.size());
      for (const auto &element : value) write(element);
    }
  }
  template <class Key, class Value> void write(const std::pair<Key, Value> &entry) {
    (*this)(entry.first, entry.second);
  }
  void write(const std::string &value) { stream << std::quoted(value) << ' '; }
  void write(const std::optional<uint64_t> &value) { (*this)(value.has_value(), value.value_or(0)); }
  /// Its number, and on its first appearance what it is made of.
  void write(const Term &term) {
    const auto [entry, isNew] = numbers.try_emplace(term, numbers.size());
    write(entry->second);
    if (!isNew) return;
    (*this)(term.op(), term.width(), term.operands());
    if (term.op() == Op::Constant) write(*term.value());
    if (term.op() == Op::Symbol) write(term.info());
  }

  std::ostringstream stream;
  TermMap<size_t> numbers;
};

class Reader {
public:
  explicit Reader(const std::string &text) : stream(text) {}

  void operator()(auto &...values) { (read(values), ...); }

  template <class T> T next() {
    T value{};
    read(value);
    return value;
  }

private:
  template <class T> void read(T &value) {
    if constexpr (Number<T>) {
      uint64_t number = 0;
      stream >> number;
      value = T(number);
    } else if constexpr (requires { members(*this, value); }) {
      members(*this, value);
    } else {
      for (auto count = next<size_t>(); count != 0; --count) value.insert(value.end(), next<typename T::value_type>());
    }
  }
  template <class Value> void read(std::map<std::string, Value> &entries) {
    for (auto count = next<size_t>(); count != 0; --count) read(entries[next<std::string>()]);
  }
  void read(std::string &value) { stream >> std::quoted(value); }
  void read(std::optional<uint64_t> &value) {
    const bool isThere = next<bool>();
    value = next<uint64_t>();
    if (!isThere) value.reset();
  }
  void read(Term &term) {
    const auto number = next<size_t>();
    if (number < terms.size()) {
      term = terms[number];
      return;
    }
    terms.emplace_back();
    const auto op = next<Op>();
    const auto width = next<unsigned>();
    const auto operands = next<std::vector<Term>>();
    term = terms[number] = op == Op::Constant     ? constant(width, next<uint64_t>())
                           : op == Op::Symbol     ? symbol(width, next<SymbolInfo>())
                           : op == Op::Select     ? select(operands[0], operands[1], operands[2])
                           : operands.size() == 1 ? resize(operands[0], width, op == Op::SignExtend)
                                                  : apply(op, operands[0], operands[1]);
  }

  std::istringstream stream;
  std::vector<Term> terms;
};

std::string encode(const auto &value) {
  Writer writer;
  writer(value);
  return writer.text();
}

} // namespace

std::string toText(const FileSummary &summary) { return encode(summary); }
std::string toText(const OtherFiles &others) { return encode(others); }
FileSummary summaryFromText(const std::string &text) { return Reader(text).next<FileSummary>(); }

std::string host::toText(const LaunchSite &site) { return encode(site); }
std::string host::toText(const std::vector<Term> &terms) { return encode(terms); }
LaunchSite host::siteFromText(const std::string &text) { return Reader(text).next<LaunchSite>(); }
std::vector<Term> host::termsFromText(const std::string &text) { return Reader(text).next<std::vector<Term>>(); }

} // namespace tilecheck::frontend
