#include "base/safetensors.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "base/json_field.h"

namespace sixfold {
namespace {

constexpr uint64_t header_limit_bytes = 100'000'000;
constexpr size_t length_bytes = 8;  // The file starts with its header's length.

struct FileType {
  std::string_view name;
  int64_t bits;
  std::optional<DType> type;
};
constexpr std::array<FileType, 20> file_types = {{
    {"F32", 32, DType::f32},
    {"F16", 16, DType::f16},
    {"BF16", 16, DType::bf16},
    {"I8", 8, DType::i8},
    {"U8", 8, DType::u8},
    {"I32", 32, DType::i32},
    {"BOOL", 8},
    {"F8_E4M3", 8},
    {"F8_E5M2", 8},
    {"F8_E8M0", 8},
    {"F4", 4},
    {"F6_E2M3", 6},
    {"F6_E3M2", 6},
    {"I16", 16},
    {"U16", 16},
    {"U32", 32},
    {"I64", 64},
    {"U64", 64},
    {"F64", 64},
    {"C64", 64},
}};

const FileType* find_type(std::string_view name) {
  const auto* found = std::ranges::find(file_types, name, &FileType::name);
  return found == file_types.end() ? nullptr : found;
}

std::string_view header_text(std::span<const std::byte> file, const Path& path, Code code,
                             const std::string& remedy) {
  const auto fail = [&](const std::string& problem) {
    throw Error(code, {.cause = cat(path, " ", problem), .remedy = remedy});
  };
  const std::string_view text(reinterpret_cast<const char*>(file.data()), file.size());
  if (text.starts_with("version https://git-lfs"))
    throw Error(code,
                {.cause = cat(path, " is a Git LFS pointer, not the weights"),
                 .remedy = "run 'git lfs pull' in that folder, or name the model by its Hugging Face id"});
  if (text.starts_with("GGUF")) fail("is a GGUF file under another name, and Sixfold reads only safetensors");
  if (text.size() < length_bytes) fail(cat("is truncated: it has only ", text.size(), " bytes"));
  uint64_t length = 0;
  std::memcpy(&length, text.data(), length_bytes);
  if (length > header_limit_bytes)
    fail(cat("is damaged or not a safetensors file: it claims a header of ", length,
             " bytes, and the limit is ", format_bytes(header_limit_bytes)));
  if (length > text.size() - length_bytes)
    fail(cat("is truncated: its header needs ", length, " bytes, and the file has ", text.size()));
  return text.substr(length_bytes, length);
}

int64_t size_in_bytes(const JsonField& tensor, const Dims& dims) {
  const FileType* type = find_type(tensor["dtype"].string());
  if (type == nullptr) tensor["dtype"].fail(cat("is the unknown type ", quote(tensor["dtype"].string())));
  int64_t bits = type->bits;
  for (const int64_t size : dims)
    if (__builtin_mul_overflow(bits, size, &bits)) tensor["shape"].fail("is impossibly large");
  return bits / 8;
}

}  // namespace

SafetensorsFile::SafetensorsFile(const Path& path, Code code, const std::string& remedy)
    : path_(path), file_(path) {
  const std::string_view text = header_text(file_.bytes(), path, code, remedy);
  const std::string origin = cat("the header of ", path);
  const JsonField header(Json::parse(text, origin, code), origin, code, remedy);
  const auto data = file_.bytes().subspan(length_bytes + text.size());
  constexpr int64_t largest = std::numeric_limits<int64_t>::max();

  std::vector<std::pair<int64_t, int64_t>> ranges;
  for (const auto& [name, tensor] : header.members()) {
    if (name == "__metadata__") continue;
    Dims dims = tensor["shape"].integers(0, largest);
    const std::vector<int64_t> offsets = tensor["data_offsets"].integers(0, largest);
    if (offsets.size() != 2 || offsets[0] > offsets[1])
      tensor["data_offsets"].fail("should be a start and an end");
    const int64_t size = size_in_bytes(tensor, dims);
    if (size != offsets[1] - offsets[0])
      tensor.fail(cat("has shape [", join(dims), "], which takes ", size, " bytes, but its offsets span ",
                      offsets[1] - offsets[0]));
    if (offsets[1] > std::ssize(data))
      throw Error(code, {.cause = cat(path, " is truncated: ", quote(name), " ends at byte ", offsets[1],
                                      " of the data, which has only ", data.size()),
                         .remedy = remedy});
    Entry entry{tensor["dtype"].string(), std::move(dims), data.subspan(offsets[0], size)};
    if (!entries_.emplace(name, std::move(entry)).second) tensor.fail("appears twice");
    if (size > 0) ranges.emplace_back(offsets[0], offsets[1]);
  }
  std::ranges::sort(ranges);
  for (size_t i = 1; i < ranges.size(); ++i)
    if (ranges[i].first < ranges[i - 1].second)
      header.fail(cat("has tensors that overlap at byte ", ranges[i].first, " of the data"));
}

std::optional<TensorView> SafetensorsFile::find(std::string_view name) const {
  const auto found = entries_.find(name);
  if (found == entries_.end()) return std::nullopt;
  const Entry& entry = found->second;
  const std::optional<DType> type = find_type(entry.type)->type;
  if (!type)
    throw Error(
        Code::unsupported,
        {.cause = cat(path_, " stores ", quote(name), " as ", entry.type, ", which Sixfold does not read"),
         .remedy = "use the original checkpoint in BF16, F16 or F32; Sixfold quantises it itself"});
  return TensorView{*type, entry.dims, entry.bytes};
}

std::vector<std::string> SafetensorsFile::names() const {
  std::vector<std::string> all;
  all.reserve(entries_.size());
  for (const auto& entry : entries_) all.push_back(entry.first);
  return all;
}

void SafetensorsFile::evict(std::string_view name) const {
  if (const auto found = entries_.find(name); found != entries_.end()) file_.evict(found->second.bytes);
}

SafetensorsWriter::SafetensorsWriter(const Path& path, size_t most_tensors)
    : file_(path), header_room_((most_tensors + 1) * 6 * alignment - length_bytes) {
  const uint64_t length = header_room_;
  file_.write(std::as_bytes(std::span(&length, 1)));
  file_.write(std::string(header_room_, ' '));
}

void SafetensorsWriter::add(std::string_view name, DType type, const Dims& dims,
                            std::span<const std::byte> bytes) {
  static constexpr std::array<std::byte, alignment> zeros{};
  if (const size_t gap = -data_bytes_ % alignment; gap > 0)
    append(cat("pad.", data_bytes_), DType::u8, {static_cast<int64_t>(gap)}, std::span(zeros).first(gap));
  append(name, type, dims, bytes);
}

void SafetensorsWriter::append(std::string_view name, DType type, const Dims& dims,
                               std::span<const std::byte> bytes) {
  ensure(bytes.size() == element_count(dims) * size_of(type), "a tensor's bytes must match its shape");
  const Json entry = Json::object({{"dtype", std::ranges::find(file_types, type, &FileType::type)->name},
                                   {"shape", dims},
                                   {"data_offsets", Json::Array{data_bytes_, data_bytes_ + bytes.size()}}});
  header_ += cat(header_.empty() ? "" : ",", Json(name).dump(), ":", entry.dump());
  file_.write(bytes);
  data_bytes_ += bytes.size();
}

void SafetensorsWriter::finish() {
  ensure(header_.size() + 2 <= header_room_, "a safetensors header outgrew the room set aside for it");
  file_.overwrite(length_bytes, cat("{", header_, "}"));
  file_.finish();
}

}  // namespace sixfold
