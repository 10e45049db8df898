#pragma once

#include <string>
#include <string_view>

namespace sixfold {

// "de" from "German", "de-AT", "de_DE.UTF-8" or "<|de|>". Whatever it does not know comes back in lower case.
std::string language_code(std::string_view name);

}  // namespace sixfold
