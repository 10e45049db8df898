#include <algorithm>
#include <cmath>
#include <fstream>

#include "base/safetensors.h"
#include "bundle/layout.h"
#include "checkpoint/onnx_file.h"
#include "media/audio_file.h"
#include "sixfold/sixfold.h"
#include "targets.h"

using namespace sixfold;

namespace fuzz {
namespace {

Path written(const Path& path, std::string_view bytes) {
  fs::remove(path);  // On ext4, writing over a file waits for the disk.
  std::ofstream(path, std::ios::binary) << bytes;
  return path;
}

// A sanitizer does not see a read past a mapped file's end, within its last page.
std::string read_weights(const WeightSource& file, size_t file_bytes) {
  for (const std::string& name : file.names()) {
    const TensorView tensor = file.find(name).value();
    require(tensor.bytes.size() == element_count(tensor.dims) * size_of(tensor.type),
            "a tensor fits its shape");
    constexpr size_t page = 4096;
    const size_t start = reinterpret_cast<uintptr_t>(tensor.bytes.data()) % page;
    require(tensor.bytes.empty() || start + tensor.bytes.size() <= file_bytes, "a tensor is inside its file");
  }
  return accepted;
}

void check(sixfold_status status) {
  if (status != SIXFOLD_OK)
    throw Error(static_cast<Code>(status),
                {.cause = sixfold_error_cause(), .remedy = sixfold_error_remedy()});
}

// Through a prompt that reuses nothing, and one that must go back.
std::string use_bundle(const Path& folder) {
  char* report = nullptr;
  check(sixfold_inspect(folder.c_str(), nullptr, &report));
  sixfold_string_free(report);
  const sixfold_model_options options{.struct_size = sizeof options, .threads = 1, .memory_mb = 500};
  sixfold_model* model = nullptr;
  check(sixfold_model_load(folder.c_str(), &options, nullptr, &model));
  sixfold_session* raw = nullptr;
  const sixfold_status status = sixfold_session_create(model, &raw);
  sixfold_model_free(model);
  check(status);
  const std::shared_ptr<sixfold_session> session(raw, sixfold_session_free);
  const sixfold_generate_options two{.struct_size = sizeof two, .max_tokens = {true, 2}, .seed = {true, 1}};
  for (const char* prompt : {"Hello", "Help"})
    check(sixfold_session_complete(raw, prompt, &two, nullptr, nullptr));
  return accepted;
}

std::string use_sealed(const Json& manifest) {
  Json::Object members = manifest.as_object();
  std::erase_if(members, [](const Json::Member& member) { return member.first == "manifest_sha256"; });
  write_manifest("decoder", members);
  return use_bundle("./decoder");
}

}  // namespace

std::string safetensors(std::string_view input) {
  std::string bytes(input);
  if (const uint64_t length = input.size(); input.starts_with('{'))
    bytes = std::string(reinterpret_cast<const char*>(&length), sizeof length) + bytes + std::string(256, 1);
  return read_weights(SafetensorsFile(written("input", bytes), Code::bad_checkpoint, "mend it"),
                      bytes.size());
}

std::string onnx(std::string_view input) {
  return read_weights(OnnxFile(written("input", input)), input.size());
}

std::string audio(std::string_view input) {
  AudioFile file(std::as_bytes(std::span(input)), "the input");
  constexpr size_t enough = 1 << 20;  // A few bytes may stand for hours of silence.
  size_t count = 0;
  for (std::span<const float> samples; count < enough && !(samples = file.read()).empty();
       count += samples.size())
    require(std::ranges::all_of(samples, [](float x) { return std::isfinite(x); }), "samples are finite");
  return file.warning().value_or(accepted);
}

std::string manifest(std::string_view input) {
  const Path path = written("decoder/sixfold.json", input);
  try {
    return use_bundle("./decoder");
  } catch (const Error& error) {
    if (error.cause().find("own checksum") == std::string::npos) throw;
  }
  return use_sealed(Json::read(path));
}

std::string graph(std::string_view input) {
  static const Json sound = Json::read("decoder/sixfold.json");
  written("decoder/decoder.graph.json", input);
  return use_sealed(sound);
}

std::string qhexrt(std::string_view input) {
  const Bundle bundle(locate_manifest(written("qhexrt/tiny.json", input), /*context=*/0, {}));
  for (const auto& [name, entry] : bundle.manifest()["files"].members())
    require(fs::canonical(bundle.file(name)).parent_path() == fs::canonical("qhexrt"),
            "its files are its own");
  return accepted;
}

}  // namespace fuzz
