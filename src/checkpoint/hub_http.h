#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/json.h"

struct ShimHttp;

namespace sixfold {

struct Url {
  std::string scheme;  // "http" or "https"
  std::string host;    // In lower case.
  std::string port;    // Never empty.
  std::string text;    // All of it.

  static std::optional<Url> parse(std::string_view text);
  std::optional<Url> follow(std::string_view location) const;  // Which may be relative.
  std::string origin() const { return cat(scheme, "://", host, ":", port); }
};

// Escapes all but letters, digits, "-._~" and the characters of `kept`.
std::string percent_encode(std::string_view text, std::string_view kept = "");

// By https_proxy, http_proxy, all_proxy and no_proxy, in either case.
std::optional<std::string> proxy_for(const Url& url);

// A failure that may pass if the request is made again.
class TransientError : public Error {
 public:
  explicit TransientError(Explanation explanation) : Error(Code::network, std::move(explanation)) {}
};

// One GET, with no redirects followed.
class HttpResponse {
 public:
  // Waits for the head. `on_wait` is called ten times a second whenever nothing comes, and may throw.
  HttpResponse(Url url, const Json& headers, std::chrono::milliseconds timeout,
               std::function<void()> on_wait);

  const Url& url() const { return url_; }
  int64_t status() const { return head_["status"].as_integer(); }
  std::string header(std::string_view lower_case_name) const;  // Empty if there is none.

  std::string_view read();  // The next piece of the body; empty at its end.
  std::string read_up_to(size_t bytes);

 private:
  [[noreturn]] void fail(std::string_view reason) const;

  Url url_;
  std::function<void()> on_wait_;
  std::unique_ptr<ShimHttp, void (*)(ShimHttp*)> http_;
  Json head_;
  std::string piece_;
};

}  // namespace sixfold
