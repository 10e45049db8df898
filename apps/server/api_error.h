#pragma once

#include <exception>
#include <string>

#include "http.h"
#include "sixfold/sixfold.hpp"

namespace server {

// A failure in the form of OpenAI's API.
struct ApiError : std::exception {
  ApiError(int http_status, std::string error_code, std::string why, std::string what_to_do,
           std::string parameter = "");
  // The exception being handled, whatever its type.
  static ApiError current();

  // As the whole response; or as the last event of a stream; or, in any other stream, by breaking it off.
  void send(Reply& reply) const;

  int status;
  std::string code, cause, remedy, param;
};

// The library's remedies for a full context name options that a client does not have.
template <class Work>
auto if_too_long(const char* remedy, const Work& work) {
  try {
    return work();
  } catch (const sixfold::Error& error) {
    if (error.status() != SIXFOLD_CONTEXT_FULL) throw;
    throw sixfold::Error(error.status(), error.cause(), remedy);
  }
}

std::string in_quotes(std::string_view text);  // Cut short if it is long.

}  // namespace server
