#include "tilecheck/toolchain/process.h"

#include "tilecheck/core/error.h"

#include <algorithm>
#include <atomic>
#include <csignal>
#include <cstring>
#include <fcntl.h>
#include <ranges>
#include <sys/wait.h>
#include <unistd.h>

namespace tilecheck::toolchain {
namespace {

/// Both ends close on exec, and when this object goes.
class Pipe {
public:
  Pipe() {
    if (pipe2(ends, O_CLOEXEC) != 0) throw Error("cannot create a pipe: {}", std::strerror(errno));
  }
  Pipe(const Pipe &) = delete;
  Pipe &operator=(const Pipe &) = delete;
  ~Pipe() {
    for (const int end : ends) close(end);
  }

  int writeEnd() const { return ends[1]; }

  /// Reads until every other writer has closed its end.
  std::string drain() {
    close(std::exchange(ends[1], -1));
    std::string text;
    char buffer[4096];
    for (;;) {
      const ssize_t count = read(ends[0], buffer, sizeof buffer);
      if (count > 0)
        text.append(buffer, count);
      else if (count == 0 || errno != EINTR)
        return text;
    }
  }

private:
  int ends[2] = {-1, -1};
};

std::vector<std::string> environmentOf(const Process &process) {
  std::vector<std::string> entries;
  for (char **entry = environ; *entry != nullptr; ++entry)
    if (!process.environment.contains(std::string(*entry, std::strcspn(*entry, "=")))) entries.emplace_back(*entry);
  for (const auto &[name, value] : process.environment) entries.push_back(fmt::format("{}={}", name, value));
  return entries;
}

std::vector<char *> pointersTo(const std::vector<std::string> &words) {
  std::vector<char *> pointers(words.size() + 1);
  std::ranges::transform(words, pointers.begin(), [](const auto &word) { return const_cast<char *>(word.c_str()); });
  return pointers;
}

Ending awaitEnd(pid_t child) {
  int status = 0;
  while (waitpid(child, &status, 0) < 0)
    if (errno != EINTR) throw Error("lost track of a child process: {}", std::strerror(errno));
  if (WIFSIGNALED(status)) return {.status = 128 + WTERMSIG(status), .signal = WTERMSIG(status)};
  return {.status = WEXITSTATUS(status)};
}

// posix_spawn would do, but for changing folder, which needs a newer C library than we ask for. reproc closes the
// descriptors that a user's command inherits, and does not tell a signal from an exit status above 128.
pid_t start(const Process &process, const Pipe *output) {
  const std::string &name = process.arguments.front();
  const std::optional<Path> program = findProgram(name);
  if (!program) throw Error("cannot run '{}': there is no such program on PATH", name);
  const std::vector<std::string> environment = environmentOf(process);
  const std::vector<char *> argv = pointersTo(process.arguments), envp = pointersTo(environment);

  Pipe failure;
  const pid_t child = fork();
  if (child < 0) throw Error("cannot run '{}': {}", name, std::strerror(errno));
  if (child == 0) {
    if (output != nullptr)
      for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) dup2(output->writeEnd(), stream);
    if (process.directory.empty() || chdir(process.directory.c_str()) == 0)
      execve(program->c_str(), argv.data(), envp.data());
    const char reason = char(errno);
    _exit(write(failure.writeEnd(), &reason, 1) == 1 ? 127 : 126);
  }
  if (const std::string reason = failure.drain(); !reason.empty()) {
    awaitEnd(child);
    throw Error("cannot run '{}': {}", name, std::strerror(static_cast<unsigned char>(reason.front())));
  }
  return child;
}

std::atomic<pid_t> attachedChild = 0;
std::atomic<bool> wasInterrupted = false;

void passOn(int signal) {
  wasInterrupted = true;
  if (const pid_t child = attachedChild; child != 0) kill(child, signal);
}

bool isPlain(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || std::strchr("+,-./:=@_%", letter) != nullptr;
}

} // namespace

Ending runCaptured(const Process &process) {
  Pipe output;
  const pid_t child = start(process, &output);
  std::string text = output.drain();
  Ending ending = awaitEnd(child);
  ending.output = std::move(text);
  return ending;
}

Ending runAttached(const Process &process) {
  attachedChild = start(process, nullptr);
  const auto onInterrupt = std::signal(SIGINT, passOn), onTerminate = std::signal(SIGTERM, passOn);
  Ending ending = awaitEnd(attachedChild);
  attachedChild = 0;
  ending.wasInterrupted = wasInterrupted.exchange(false);
  std::signal(SIGINT, onInterrupt);
  std::signal(SIGTERM, onTerminate);
  return ending;
}

std::optional<Path> findProgram(const std::string &name) {
  if (name.find('/') != std::string::npos) return name;
  const std::string folders = environmentVariable("PATH");
  for (const auto folder : std::views::split(folders, ':')) {
    const Path candidate = Path(std::string(folder.begin(), folder.end())) / name;
    if (access(candidate.c_str(), X_OK) == 0 && !is_directory(candidate)) return absolute(candidate);
  }
  return {};
}

std::string environmentVariable(const char *name) {
  const char *value = std::getenv(name);
  return value == nullptr ? "" : value;
}

std::vector<std::string> splitWords(std::string_view text) {
  if (text.find('\0') != std::string_view::npos) throw Error("a list of options holds a NUL byte; is it UTF-16?");
  std::vector<std::string> words;
  bool inWord = false;
  char quote = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    if (quote == 0 && std::isspace(static_cast<unsigned char>(letter)) != 0) {
      inWord = false;
      continue;
    }
    if (!std::exchange(inWord, true)) words.emplace_back();
    const bool escapes = letter == '\\' && at + 1 < text.size() &&
                         (quote == 0 || (quote == '"' && std::strchr("\"\\$`", text[at + 1]) != nullptr));
    if (escapes)
      words.back() += text[++at];
    else if (quote == 0 && (letter == '"' || letter == '\''))
      quote = letter;
    else if (letter == quote)
      quote = 0;
    else
      words.back() += letter;
  }
  return words;
}

std::string quoteWord(std::string_view word) {
  if (!word.empty() && std::ranges::all_of(word, isPlain)) return std::string(word);
  std::string quoted = "'";
  for (const char letter : word) quoted += letter == '\'' ? "'\\''" : std::string(1, letter);
  return quoted + "'";
}

} // namespace tilecheck::toolchain
