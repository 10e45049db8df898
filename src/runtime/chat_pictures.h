#pragma once

#include "media/picture.h"
#include "text/chat.h"

namespace sixfold {

// The pictures of a chat, in order. A part of a message has a data URL, or else takes the next of those
// given. Each part becomes {"type": "image"}, which is what templates read.
std::vector<PictureFile> take_pictures(Chat& chat, std::vector<PictureFile> given);

}  // namespace sixfold
