// Bodies go over loopback to a server in this process.

#include <arpa/inet.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "server/server.h"
#include "targets.h"

namespace fuzz {
namespace {

uint16_t start_server() {
  static const server::Options options{.models = {"./chat", "./embedder", "./reranker", "./voice"},
                                       .model_options = {.threads = 1},
                                       .only_listed = true,
                                       .port = 0};
  static server::Server& running = *new server::Server(options, [](const std::string&) {}, {});
  const std::string url = running.start();
  return std::stoi(url.substr(url.rfind(':') + 1));
}

std::string post(const std::string& route, std::string_view body) {
  static const sockaddr_in address{AF_INET, htons(start_server()), {htonl(INADDR_LOOPBACK)}};
  const int socket = ::socket(AF_INET, SOCK_STREAM, 0);
  const linger at_once{1, 0};  // Or closed connections would use up the ports.
  ::setsockopt(socket, SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
  require(::connect(socket, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0, "it listens");
  const std::string message = "POST /v1/" + route + " HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n" +
                              "Content-Length: " + std::to_string(body.size()) + "\r\n\r\n" +
                              std::string(body);
  require(::send(socket, message.data(), message.size(), MSG_NOSIGNAL) == std::ssize(message), "it reads");
  std::string response;
  std::array<char, 1 << 14> piece;
  // libFuzzer's timer interrupts a wait.
  for (ssize_t size = 0; (size = TEMP_FAILURE_RETRY(::recv(socket, piece.data(), piece.size(), 0))) > 0;)
    response.append(piece.data(), size);
  ::close(socket);
  return response;
}

const char* route_for(std::string_view body) {
  for (const auto& [key, route] : {std::pair{"\"messages\"", "chat/completions"},
                                   {"\"query\"", "rerank"},
                                   {"\"voice\"", "audio/speech"},
                                   {"\"input\"", "embeddings"}})
    if (body.find(key) != std::string_view::npos) return route;
  return "completions";
}

}  // namespace

std::string request(std::string_view input) {
  const std::string response = post(route_for(input), input);
  const auto has = [&](const char* words) { return response.find(words) != std::string::npos; };
  if (response.starts_with("HTTP/1.1 200") && !has(R"("type":"server_error")")) return accepted;
  require(response.starts_with("HTTP/1.1 4") && has(R"({"error":{"message":")"), response);
  return response.substr(response.find("\r\n\r\n") + 4);
}

}  // namespace fuzz
