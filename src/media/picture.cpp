#include "media/picture.h"

#include <algorithm>
#include <array>

#include "shim/picture.h"

namespace sixfold {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view jpeg_signature = "\xFF\xD8\xFF";

struct Signature {
  std::string_view format;
  size_t offset;
  std::string_view bytes;
  bool is_read = false;
};
constexpr auto signatures = std::to_array<Signature>({{"PNG", 0, "\x89PNG", true},
                                                      {"JPEG", 0, jpeg_signature, true},
                                                      {"WebP", 8, "WEBP", true},
                                                      {"GIF", 0, "GIF8", true},
                                                      {"AVIF", 4, "ftypavi"},
                                                      {"HEIC", 4, "ftyphe"},
                                                      {"HEIC", 4, "ftypmif1"},
                                                      {"HEIC", 4, "ftypmsf1"},
                                                      {"TIFF or camera raw", 0, "II*\0"sv},
                                                      {"TIFF or camera raw", 0, "MM\0*"sv},
                                                      {"JPEG XL", 0, "\xFF\x0A"},
                                                      {"JPEG XL", 4, "JXL "},
                                                      {"BMP", 0, "BM"},
                                                      {"PDF", 0, "%PDF"},
                                                      {"SVG", 0, "<svg"}});

std::string_view require_known_format(const PictureFile& file) {
  const auto* found = std::ranges::find_if(signatures, [&](const Signature& known) {
    return file.bytes.size() > known.offset &&
           std::string_view(file.bytes).substr(known.offset).starts_with(known.bytes);
  });
  if (found == signatures.end())
    throw Error(
        Code::bad_input,
        {.cause = cat(file.name, file.bytes.empty() ? " is empty" : " is not a picture that Sixfold knows"),
         .remedy = "give a PNG, JPEG, WebP or GIF file"});
  if (found->is_read) return found->format;
  throw Error(Code::unsupported,
              {.cause = cat(file.name, " is in the ", found->format, " format, which Sixfold does not read"),
               .remedy = "export or convert it to JPEG or PNG"});
}

[[noreturn]] void fail_damaged(const PictureFile& file, std::string_view reason) {
  throw Error(Code::bad_input,
              {.cause = cat(file.name, " cannot be read as ", require_known_format(file), ": ",
                            reason.substr(0, 200)),
               .remedy = "copy or download it again; or open it in a viewer, and save it as a new file"});
}

// The decoder would paint what is missing grey. Segments are stepped over, as one may hold a whole thumbnail.
bool reaches_end_of_jpeg(std::string_view bytes) {
  constexpr uint8_t first_restart = 0xD0, end_of_image = 0xD9;
  for (size_t at = 0; (at = bytes.find('\xFF', at)) < bytes.size() - 1;) {
    const auto marker = static_cast<uint8_t>(bytes[++at]);
    if (marker == end_of_image) return true;
    const bool has_length = marker > 1 && marker != 0xFF && (marker < first_restart || marker > end_of_image);
    if (has_length && at + 2 < bytes.size())
      at += 1 + static_cast<uint8_t>(bytes[at + 1]) * 256 + static_cast<uint8_t>(bytes[at + 2]);
  }
  return false;
}

ShimPictureHeader read_header(const PictureFile& file) {
  require_known_format(file);
  ShimPictureHeader header{};
  std::string error;
  if (!shim_picture_header(shim_text(file.bytes), &header, shim_sink(error))) fail_damaged(file, error);
  const int64_t width = header.width, height = header.height;
  if (width == 0 || height == 0) fail_damaged(file, "it has no pixels");
  if (std::max(width, height) > longest_picture_side || width * height > most_picture_pixels)
    throw Error(Code::bad_input,
                {.cause = cat(file.name, " has ", width, " by ", height, " pixels, and the limit is ",
                              most_picture_pixels / 1'000'000, " megapixels, with no side over ",
                              longest_picture_side),
                 .remedy = "scale it down or crop it; the model sees a few megapixels at most"});
  if (file.bytes.starts_with(jpeg_signature) && !reaches_end_of_jpeg(file.bytes))
    fail_damaged(file, "it is cut short");
  return header;
}

void lay_on_white(std::vector<uint8_t>& pixels) {
  size_t kept = 0;
  for (size_t at = 0; at < pixels.size(); at += 4) {
    const int alpha = pixels[at + 3];
    for (size_t i = at; i < at + 3; ++i)
      pixels[kept++] = static_cast<uint8_t>((pixels[i] * alpha + 255 * (255 - alpha) + 127) / 255);
  }
  pixels.resize(kept);
}

}  // namespace

Picture Picture::crop(int64_t x, int64_t y, Extent part) const {
  Picture result{part};
  for (int64_t row = y; row < y + part.height; ++row)
    result.pixels.insert(result.pixels.end(), at(x, row), at(x, row) + part.width * channels);
  return result;
}

PictureFile PictureFile::read(const Path& path) {
  constexpr uint64_t limit_bytes = 500'000'000;
  return {path.string(), read_file(path, limit_bytes)};
}

Extent PictureFile::measure() const {
  const ShimPictureHeader header = read_header(*this);
  return {header.width, header.height};
}

Picture PictureFile::decode() const {
  const ShimPictureHeader header = read_header(*this);
  Picture picture{{header.width, header.height}};
  const int64_t expected = picture.size.area() * (header.has_alpha ? 4 : 3);
  picture.pixels.reserve(expected);  // The sink must not throw.
  std::string error;
  if (!shim_picture_decode(shim_text(bytes), header.has_alpha, shim_sink(picture.pixels), shim_sink(error)))
    fail_damaged(*this, error);
  if (std::ssize(picture.pixels) != expected)
    fail_damaged(*this, "its header has another size than its pixels");
  if (header.has_alpha) lay_on_white(picture.pixels);
  return picture;
}

}  // namespace sixfold
