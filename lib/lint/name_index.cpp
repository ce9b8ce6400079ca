#include "name_index.h"

#include "tilecheck/core/error.h"
#include "tilecheck/toolchain/includes.h"

#include <algorithm>
#include <cctype>

namespace tilecheck::analysis {
namespace {

using toolchain::Path;
using Names = NameIndex::Names;

bool isWordCharacter(char character) {
  return std::isalnum(static_cast<unsigned char>(character)) != 0 || character == '_';
}

/// The words and the single characters of C++ text, without comments, literals and directives.
std::vector<std::string_view> tokensOf(std::string_view text) {
  std::vector<std::string_view> tokens;
  bool isInDirective = false;
  for (size_t at = 0, end = 0; at < text.size(); at = end) {
    const std::string_view rest = text.substr(at);
    end = at + 1;
    if (rest.starts_with("//")) {
      end = text.find('\n', at);
    } else if (rest.starts_with("/*")) {
      end = std::min(text.find("*/", at + 2), text.size()) + 2;
    } else if (rest[0] == '"' || rest[0] == '\'') {
      while (end < text.size() && text[end] != rest[0] && text[end] != '\n') end += text[end] == '\\' ? 2 : 1;
      if (end < text.size() && text[end] == rest[0]) ++end;
    } else if (rest[0] == '\\') {
      end += rest.starts_with("\\\r") ? 2 : 1;
    } else if (rest[0] == '#' || rest[0] == '\n') {
      isInDirective = rest[0] == '#';
    } else if (std::isspace(static_cast<unsigned char>(rest[0])) == 0) {
      const bool isNumber = std::isdigit(static_cast<unsigned char>(rest[0])) != 0;
      while (isWordCharacter(rest[0]) && end < text.size() &&
             (isWordCharacter(text[end]) || (isNumber && text[end] == '\'')))
        ++end;
      if (!isInDirective) tokens.push_back(text.substr(at, end - at));
    }
  }
  return tokens;
}

/// Finds the names that a text declares and defines outside its functions.
class Outline {
public:
  Names declared, defined;

  explicit Outline(std::string_view text) {
    for (const std::string_view token : tokensOf(text)) {
      // A function may declare what it calls.
      if (bodyDepth != 0 && token != "extern" && head.empty()) {
        bodyDepth += token == "{" ? 1 : token == "}" ? -1 : 0;
      } else if (token == "{" || token == ";" || token == "}") {
        finish(token[0]);
        head.clear();
      } else {
        head.push_back(token);
      }
    }
  }

private:
  bool has(std::string_view word) const { return std::ranges::find(head, word) != head.end(); }

  /// The words before each parameter list, or else that of a variable.
  Names declarators(bool &isFunction) const {
    Names names;
    std::string_view last;
    int parentheses = 0, angles = 0;
    for (const std::string_view token : head) {
      if (parentheses == 0 && angles == 0) {
        if (token == "=" || token == "[") break;
        if (token == "(" && !last.empty() && !last.starts_with("__")) names.emplace(last);
        if (isWordCharacter(token[0])) last = token;
      }
      parentheses += token == "(" ? 1 : token == ")" ? -1 : 0;
      if (parentheses == 0) angles = std::max(0, angles + (token == "<" ? 1 : token == ">" ? -1 : 0));
    }
    isFunction = !names.empty();
    if (!isFunction && has("extern") && !last.empty()) names.emplace(last);
    if (!isFunction && has("=") && (has("const") || has("constexpr")) && !last.empty()) names.emplace(last);
    for (const char *notOne : {"main", "operator", "decltype", "noexcept", "alignas", "static_assert"})
      names.erase(notOne);
    return names;
  }

  void finish(char end) {
    bool isFunction = false;
    const Names names = declarators(isFunction);
    const bool instantiates = head.size() > 1 && head[0] == "template" && head[1] != "<";
    const bool defines = isFunction ? end == '{' || instantiates : has("=");
    if (!defines && end == ';') declared.insert(names.begin(), names.end());
    if (defines && !has("static") && !has("inline")) defined.insert(names.begin(), names.end());
    if (end == '{' && (isFunction || has("=") || bodyDepth != 0)) ++bodyDepth;
  }

  std::vector<std::string_view> head;
  int bodyDepth = 0;
};

/// A source or a header.
struct Text {
  std::string content;
  Names declared, defined;
  /// The sources that are it or include it.
  std::set<Path> sources;
};

/// Reads each text once, however many sources include it.
class Texts {
public:
  std::map<Path, Text> all;

  void add(const frontend::ParseRequest &source) {
    // Libraries do not call the user's functions by name.
    std::vector<Path> folders = source.options.includeFolders;
    std::erase_if(folders,
                  [](const Path &folder) { return folder.string().find("/torch/include") != std::string::npos; });
    std::map<Path, std::vector<Path>> &headers = headersByFolders[folders];
    std::vector<Path> pending = source.options.preIncludes;
    pending.push_back(source.file);
    for (std::set<Path> seen; !pending.empty();) {
      const Path file = std::move(pending.back());
      pending.pop_back();
      if (!seen.insert(file).second) continue;
      try {
        read(file).sources.insert(source.file);
        const auto [entry, isNew] = headers.try_emplace(file);
        std::error_code absent;
        for (const Path &header : isNew ? toolchain::headerCandidates(file, folders) : std::set<Path>())
          if (is_regular_file(header, absent)) entry->second.push_back(canonical(header, absent));
        pending.insert(pending.end(), entry->second.begin(), entry->second.end());
      } catch (const Error &) {
        continue;
      }
    }
  }

private:
  Text &read(const Path &file) {
    if (const auto known = all.find(file); known != all.end()) return known->second;
    std::string content = toolchain::readFile(file);
    Outline outline(content);
    return all[file] = {std::move(content), std::move(outline.declared), std::move(outline.defined)};
  }

  std::map<std::vector<Path>, std::map<Path, std::vector<Path>>> headersByFolders;
};

} // namespace

NameIndex::NameIndex(std::span<const frontend::ParseRequest> files) {
  Texts texts;
  for (const frontend::ParseRequest &file : files) {
    sources[file.file];
    texts.add(file);
  }
  std::map<std::string, std::set<Path>, std::less<>> definitions;
  for (const auto &[path, text] : texts.all)
    // What a header defines for several sources is inline, or a template.
    if (sources.contains(path) || text.sources.size() == 1)
      for (const std::string &name : text.defined) definitions[name].insert(text.sources.begin(), text.sources.end());

  std::set<Path> linked, withKernels;
  for (const auto &[path, text] : texts.all) {
    if (text.content.find("__global__") != std::string::npos)
      withKernels.insert(text.sources.begin(), text.sources.end());
    for (const std::string &name : text.declared) {
      const auto found = definitions.find(name);
      if (found == definitions.end()) continue;
      for (const Path &source : text.sources) {
        if (found->second.contains(source)) continue;
        linked.insert(source);
        definers.try_emplace(name, found->second);
      }
    }
  }
  for (const auto &[name, own] : definers) {
    for (const Path &source : own) sources[source].offered.insert(name);
    linked.insert(own.begin(), own.end());
  }
  for (const Path &source : linked) sources[source].needsOthers = withKernels.contains(source);
  if (definers.empty()) return;

  // Every word counts here, as a macro may make a call of it.
  for (const auto &[path, text] : texts.all) {
    Names mentioned;
    for (auto word = text.content.begin(); word != text.content.end();) {
      const auto end = std::find_if_not(word, text.content.end(), isWordCharacter);
      if (std::string name(word, end); definers.contains(name)) mentioned.insert(std::move(name));
      word = std::find_if(end, text.content.end(), isWordCharacter);
    }
    for (const std::string &name : mentioned) {
      for (const Path &source : text.sources) {
        if (definers[name].size() == 1 && definers[name].contains(source)) continue;
        users[name].insert(source);
        sources[source].foreign.insert(name);
        if (source == path) sources[source].ownForeign.insert(name);
      }
    }
  }
}

} // namespace tilecheck::analysis
