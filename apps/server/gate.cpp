#include "gate.h"

#ifdef _WIN32
#include <ws2tcpip.h>
#else
#include <arpa/inet.h>
#endif

#include <algorithm>
#include <array>

#include "api_error.h"

namespace server {
namespace {

bool is_address(const std::string& text, int family) {
  std::array<unsigned char, 16> bytes{};
  return text.find('\0') == std::string::npos && ::inet_pton(family, text.c_str(), bytes.data()) == 1;
}

bool is_loopback(const std::string& host) {
  return host == "localhost" || host == "::1" || (host.starts_with("127.") && is_address(host, AF_INET));
}

// Its time does not depend on where they differ.
bool is_same_secret(const std::string& given, const std::string& secret) {
  size_t differences = given.size() ^ secret.size();
  for (size_t i = 0; i < given.size(); ++i)
    differences |= static_cast<unsigned char>(given[i] ^ secret[i % secret.size()]);
  return differences == 0;
}

std::string normal_origin(std::string origin) {
  if (origin.ends_with('/')) origin.pop_back();
  return lower_case(std::move(origin));
}

}  // namespace

Gate::Gate(const Options& options) : options_(options) {
  if (!is_loopback(options.host) && options.api_key.empty() && !options.no_api_key)
    throw sixfold::Error(
        SIXFOLD_INVALID_ARGUMENT,
        "--host " + options.host + " lets other machines in, and there is no API key",
        "set SIXFOLD_API_KEY or --api-key; or, on a network that you trust, add --no-api-key");
  for (const std::string& origin : options.allowed_origins) {
    const size_t start = origin.find("://");
    if (origin != "*" &&
        (start == std::string::npos || normal_origin(origin).find('/', start + 3) != std::string::npos))
      throw sixfold::Error(SIXFOLD_INVALID_ARGUMENT,
                           "--allow-origin " + in_quotes(origin) + " is not an origin",
                           "give a scheme, a host and any port, such as http://localhost:3000; or *");
  }
}

// Only a name can be made to point here by someone else.
bool Gate::knows_host(const std::string& header) const {
  if (header.starts_with('[')) return is_address(header.substr(1, header.find(']') - 1), AF_INET6);
  const std::string name = lower_case(header.substr(0, header.find(':')));
  return name == "localhost" || is_address(name, AF_INET) || name == lower_case(options_.host) ||
         std::ranges::any_of(options_.allowed_hosts,
                             [&](const auto& one) { return lower_case(one) == name; });
}

void Gate::check_source(const Request& request, Reply& reply) const {
  const std::string host = request.header("host"), origin = request.header("origin");
  if (!host.empty() && (!knows_host(host) || host.find(',') != std::string::npos))
    throw ApiError(403, "host_not_allowed", "this server does not answer to the name " + in_quotes(host),
                   "use its address, or start it with --allow-host NAME");
  if (!options_.allowed_origins.empty()) reply.set_header("Vary", "Origin");
  const std::string from = normal_origin(origin), own = lower_case(host);
  if (!request.headers.contains("origin") || from == "http://" + own || from == "https://" + own) return;
  if (std::ranges::none_of(options_.allowed_origins,
                           [&](const auto& one) { return one == "*" || normal_origin(one) == from; }))
    throw ApiError(403, "origin_not_allowed", "pages from " + in_quotes(origin) + " may not use this server",
                   "start it with --allow-origin ORIGIN");
  reply.set_header("Access-Control-Allow-Origin", origin);
  reply.set_header("Access-Control-Expose-Headers",
                   "Retry-After, X-Request-Id, X-Sixfold-Device, X-Sixfold-Upstream, X-Sixfold-Warning");
  if (request.method != "OPTIONS") return;
  reply.set_header("Access-Control-Allow-Methods", "GET, POST");
  reply.set_header("Access-Control-Allow-Headers", request.header("access-control-request-headers"));
  reply.set_header("Access-Control-Allow-Private-Network", "true");
  reply.set_header("Access-Control-Max-Age", "600");
}

void Gate::check_key(const Request& request) const {
  if (options_.api_key.empty()) return;
  constexpr std::string_view scheme = "bearer ";
  const std::string given = request.header("authorization");
  const bool has_key = lower_case(given.substr(0, scheme.size())) == scheme;
  if (!has_key || !is_same_secret(given.substr(scheme.size()), options_.api_key))
    throw ApiError(401, "invalid_api_key", has_key ? "the API key is wrong" : "this server needs an API key",
                   "send the one that it was started with, as 'Authorization: Bearer KEY'");
}

}  // namespace server
