#pragma once

#include <string>
#include <string_view>

namespace sixfold {

// The bytes of "data:TYPE;base64,...". Anything else is an error that names `origin`: no path is opened, and
// nothing is downloaded.
std::string decode_data_url(std::string_view url, std::string_view origin);

}  // namespace sixfold
