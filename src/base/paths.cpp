#include "base/paths.h"

#include <dlfcn.h>

#include <cstdlib>

namespace sixfold {

std::optional<std::string> environment(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == 0) return std::nullopt;
  return value;
}

Path user_cache_folder() {
  if (const auto folder = environment("XDG_CACHE_HOME")) return *folder;
  if (const auto home = environment("HOME")) return Path(*home) / ".cache";
  throw Error(Code::not_found, {.cause = "there is no cache folder, because HOME is not set",
                                .remedy = "set SIXFOLD_HOME and HF_HOME to folders that can be written"});
}

Path sixfold_home() {
  if (const auto folder = environment("SIXFOLD_HOME")) return *folder;
  return user_cache_folder() / "sixfold";
}

Path own_folder() {
  static const char anchor = 0;
  Dl_info info{};
  // For a program, dladdr gives argv[0], which need not be a path.
  const bool in_library = ::dladdr(&anchor, &info) != 0 && info.dli_fname != nullptr &&
                          Path(info.dli_fname).filename().string().find(".so") != std::string::npos;
  return fs::canonical(in_library ? info.dli_fname : "/proc/self/exe").parent_path();
}

}  // namespace sixfold
