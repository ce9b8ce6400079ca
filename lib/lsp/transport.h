#pragma once

#include <nlohmann/json.hpp>

#include <optional>

namespace tilecheck::lsp {

using Json = nlohmann::json;

enum class ErrorCode {
  ParseError = -32700,
  InvalidRequest = -32600,
  MethodNotFound = -32601,
  InvalidParams = -32602,
  ServerNotInitialized = -32002,
  RequestCancelled = -32800,
  ContentModified = -32801,
};
/// The protocol's MessageType.
constexpr int kErrorMessage = 1, kLogMessage = 4;

/// Appends what one read gives. False at the end of the stream.
bool readSome(int descriptor, std::string &buffer);
/// False if the reader has gone.
bool writeAll(int descriptor, std::string_view text);

/// JSON-RPC messages with their headers, on the standard streams. LLVM's transport blocks in a loop of its own, which
/// would need a thread in a server that forks.
class Transport {
public:
  /// From here on, whatever else is printed goes to standard error.
  Transport();

  /// Waits for more input. False once the client has closed the stream.
  bool receive();
  /// The next request or notification that has been received whole. Malformed ones are refused here, and the client's
  /// answers dropped. Throws Error for a header that does not say where its message ends.
  std::optional<Json> next();

  void reply(const Json &request, Json result) const;
  void refuse(const Json &id, ErrorCode code, std::string_view message) const;
  void notify(std::string_view method, Json parameters) const;
  /// Sends a request whose answer does not matter.
  void ask(std::string_view method, Json parameters = nullptr);

private:
  bool admit(const Json &message, std::string_view charset) const;
  void send(Json message) const;

  int output;
  std::string input;
  unsigned requestsSent = 0;
};

} // namespace tilecheck::lsp
