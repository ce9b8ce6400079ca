#include "draft.h"

#include <algorithm>

namespace tilecheck::analysis {

SourceFile::SourceFile(std::string content) : content(std::move(content)) {
  const std::string &bytes = this->content;
  for (size_t at = 0; at < bytes.size(); ++at)
    if (bytes[at] == '\n' || (bytes[at] == '\r' && bytes[at + 1] != '\n')) lineStarts.push_back(at + 1);
}

size_t SourceFile::offsetOf(const Place &place) const {
  if (place.line == 0 || place.line > lineStarts.size()) return content.size();
  return std::min(lineStarts[place.line - 1] + std::max(place.column, 1U) - 1, content.size());
}

Place SourceFile::placeAt(const std::string &file, size_t offset) const {
  const auto next = std::ranges::upper_bound(lineStarts, offset);
  return {file, unsigned(next - lineStarts.begin()), unsigned(offset - next[-1] + 1)};
}

std::string_view SourceFile::line(unsigned number) const {
  if (number == 0) return {};
  const size_t begin = offsetOf({.line = number});
  return std::string_view(content).substr(begin, offsetOf({.line = number + 1}) - begin);
}

Originals::Originals(const std::map<std::string, std::string> &unsaved) {
  for (const auto &[file, text] : unsaved) files.try_emplace(file, text);
}

const SourceFile &Originals::operator[](const std::string &file) {
  const auto known = files.find(file);
  return (known != files.end() ? known : files.try_emplace(file, toolchain::readFile(file)).first)->second;
}

Draft::Draft(Originals &originals, const std::set<frontend::Rewrite> &rewrites) {
  for (auto next = rewrites.begin(); next != rewrites.end();) {
    const std::string &file = next->old.begin.file;
    const SourceFile &before = originals[file];
    std::string text;
    std::vector<Shift> shifts;
    size_t copied = 0;
    for (; next != rewrites.end() && next->old.begin.file == file; ++next) {
      const size_t begin = before.offsetOf(next->old.begin), end = before.offsetOf(next->old.end);
      text.append(before.text(), copied, begin - copied);
      shifts.push_back({begin, end, text.size(), text.size() + next->text.size()});
      text += next->text;
      copied = end;
    }
    files.emplace(file, File{&before, SourceFile(text.append(before.text(), copied)), std::move(shifts)});
  }
}

std::map<std::string, std::string> Draft::texts() const {
  std::map<std::string, std::string> all;
  for (const auto &[name, file] : files) all[name] = file.after.text();
  return all;
}

Place Draft::original(const Place &place) const {
  const auto found = files.find(place.file);
  if (found == files.end() || place.line == 0) return place;
  const File &file = found->second;
  size_t offset = file.after.offsetOf(place);
  if (const auto next = std::ranges::upper_bound(file.shifts, offset, {}, &Shift::newBegin);
      next != file.shifts.begin())
    offset = offset < next[-1].newEnd ? next[-1].oldBegin : offset - next[-1].newEnd + next[-1].oldEnd;
  return file.before->placeAt(place.file, offset);
}

void Draft::moveToOriginal(Finding &finding) const {
  finding.place = original(finding.place);
  for (Related &related : finding.related) related.place = original(related.place);
  for (Access &access : finding.accesses) access.place = original(access.place);
}

} // namespace tilecheck::analysis
