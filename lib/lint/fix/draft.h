#pragma once

#include "tilecheck/frontend/edit_points.h"

namespace tilecheck::analysis {

/// A file's bytes, in lines as a compiler counts them: each ends with LF, CRLF or a lone CR.
class SourceFile {
public:
  explicit SourceFile(std::string content);

  const std::string &text() const { return content; }
  size_t offsetOf(const Place &place) const;
  Place placeAt(const std::string &file, size_t offset) const;
  /// With its line end; empty if there is no such line.
  std::string_view line(unsigned number) const;

private:
  std::string content;
  std::vector<size_t> lineStarts{0};
};

/// The files as they were before any edit, each read once.
class Originals {
public:
  /// `unsaved` has texts to take in place of files.
  explicit Originals(const std::map<std::string, std::string> &unsaved);

  /// Throws Error.
  const SourceFile &operator[](const std::string &file);
  const std::map<std::string, SourceFile> &all() const { return files; }

private:
  std::map<std::string, SourceFile> files;
};

/// The originals with some rewrites made, none of which overlap.
class Draft {
public:
  Draft(Originals &originals, const std::set<frontend::Rewrite> &rewrites);

  /// Of the files that differ from their originals.
  std::map<std::string, std::string> texts() const;
  /// Where a place of those texts was before. All of a rewrite's text stands at its beginning.
  Place original(const Place &place) const;
  void moveToOriginal(Finding &finding) const;

private:
  struct Shift {
    size_t oldBegin, oldEnd, newBegin, newEnd;
  };
  struct File {
    const SourceFile *before;
    SourceFile after;
    std::vector<Shift> shifts;
  };

  std::map<std::string, File> files;
};

} // namespace tilecheck::analysis
