#include "tilecheck/runtime/settings.h"

#include <ranges>

namespace tilecheck::runtime {
namespace {

/// Calls `visit(name, field)` for each field.
template <class Owner, class Visit> void forEachField(Owner &settings, Visit visit) {
  visit("arch", settings.arch);
  visit("threads", settings.threads);
  visit("instructionBudget", settings.instructionBudget);
  visit("kernelGlob", settings.kernelGlobs);
  visit("maxLaunches", settings.maxLaunches);
  visit("maxRepeats", settings.maxRepeats);
  visit("blocks", settings.blocks);
  visit("stopAt", settings.stopAt);
  visit("skipsChecks", settings.skipsChecks);
  visit("traceBlockX", settings.trace.block.x);
  visit("traceBlockY", settings.trace.block.y);
  visit("traceBlockZ", settings.trace.block.z);
  visit("traceWarp", settings.trace.warp);
  visit("traceByte", settings.trace.byte);
  visit("traceArray", settings.trace.array);
  visit("ptxas", settings.ptxas);
  visit("reportsRegisters", settings.reportsRegisters);
  visit("libraryFolder", settings.libraryFolders);
  visit("recordingFolder", settings.recordingFolder);
}

using Texts = std::vector<std::string>;

Texts textsOf(const Texts &field) { return field; }
Texts textsOf(const std::string &field) { return {field}; }
Texts textsOf(uint64_t field) { return {std::to_string(field)}; }
template <class T> Texts textsOf(const std::optional<T> &field) { return field ? textsOf(uint64_t(*field)) : Texts(); }

void assign(Texts &field, const std::string &text) { field.push_back(text); }
void assign(std::string &field, const std::string &text) { field = text; }
void assign(uint64_t &field, const std::string &text) { field = std::stoull(text); }
void assign(bool &field, const std::string &text) { field = text != "0"; }
void assign(uint32_t &field, const std::string &text) { field = std::stoul(text); }
template <class T> void assign(std::optional<T> &field, const std::string &text) { field = T(std::stoull(text)); }

} // namespace

// Entries are NAME=VALUE, each ended by the one byte that no argument or path can hold.
std::string serialize(const Settings &settings) {
  std::string text;
  forEachField(settings, [&](std::string_view name, const auto &field) {
    for (const std::string &value : textsOf(field)) text.append(name).append(1, '=').append(value).append(1, '\0');
  });
  return text;
}

Settings deserializeSettings(std::string_view text) {
  Settings settings;
  for (const auto part : std::views::split(text, '\0')) {
    const std::string entry(part.begin(), part.end());
    const size_t equals = entry.find('=');
    forEachField(settings, [&](std::string_view name, auto &field) {
      if (name == entry.substr(0, equals)) assign(field, entry.substr(equals + 1));
    });
  }
  return settings;
}

} // namespace tilecheck::runtime
