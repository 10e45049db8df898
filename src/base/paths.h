#pragma once

#include <optional>
#include <string>

#include "base/files.h"

namespace sixfold {

// An environment variable; an empty one counts as unset.
std::optional<std::string> environment(const char* name);

// The platform's cache folder for this user.
Path user_cache_folder();

// SIXFOLD_HOME, else "sixfold" in the user's cache folder. It may not exist yet.
Path sixfold_home();

// The folder of the library or program that this code is linked into.
Path own_folder();

}  // namespace sixfold
