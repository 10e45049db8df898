#include "runtime/sentence_model.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "backends/qnn/api/failure.h"
#include "runtime/memory_fit.h"

namespace sixfold {
namespace {

void to_unit_length(std::span<float> vector) {
  const double length = std::sqrt(std::inner_product(vector.begin(), vector.end(), vector.begin(), 0.0));
  for (float& value : vector) value = static_cast<float>(value / std::max(length, 1e-12));
}

}  // namespace

SentenceSettings SentenceSettings::from_json(const JsonField& json) {
  const int64_t width = json["width"].integer(1, 1 << 20);
  SentenceSettings settings{.width = width,
                            .dimensions = json["dimensions"].integer(1, width),
                            .is_normalised = json["normalised"].boolean(),
                            .applies_sigmoid = json["sigmoid"].boolean(),
                            .lowers_case = json["lower_case"].boolean(),
                            .pools_prompt = json["pools_prompt"].boolean(),
                            .default_prompt = json["default_prompt"].string()};
  if (json["padding"].present()) settings.padding = json["padding"].integer(0, 1 << 22);
  for (const auto& [name, text] : json["prompts"].members()) settings.prompts[name] = text.string();
  return settings;
}

Json SentenceSettings::to_json() const {
  return Json::object({{"width", width},
                       {"dimensions", dimensions},
                       {"normalised", is_normalised},
                       {"sigmoid", applies_sigmoid},
                       {"lower_case", lowers_case},
                       {"pools_prompt", pools_prompt},
                       {"padding", padding ? Json(*padding) : Json()},
                       {"prompts", Json::Object(prompts.begin(), prompts.end())},
                       {"default_prompt", default_prompt}});
}

std::unique_ptr<SentenceModel> SentenceModel::load(const Bundle& bundle, const RunOptions& options,
                                                   const Observer& observer) {
  const Device device = device_for_bundle(bundle, options.device);
  if (device == Device::npu && options.load.npus.count > 1)
    observer.notice(cat("An encoder runs on one NPU, so this uses NPU ", options.load.npus.first, " alone"));
  RunOptions on_one = options;
  on_one.load.npus = {.first = options.load.npus.first};
  const StoredStage stage = fit_in_memory(bundle, device, on_one, observer);
  const SentenceSettings settings = SentenceSettings::from_json(stage.description["settings"]);
  const TokenRows rows(tables_of(bundle, stage.description), settings.padding);
  return std::make_unique<SentenceModel>(
      bundle.folder(), settings, rows,
      Encoder::load(device, stage, rows.ports(settings.width), options, observer));
}

SentenceModel::SentenceModel(const Path& folder, SentenceSettings settings, TokenRows rows,
                             std::unique_ptr<Encoder> encoder)
    : settings_(std::move(settings)),
      tokenizer_(folder),
      rows_(std::move(rows)),
      encoder_(std::move(encoder)) {
  if (settings_.lowers_case) tokenizer_.lower_case();
}

Vectors SentenceModel::embed(std::span<const std::string_view> texts, const EmbedOptions& options,
                             const Observer& observer) const {
  const std::string prompt = prompt_for(options);
  const auto encode = [&](size_t index) {
    return tokenizer_.encode_within(encoder_->context(), cat(prompt, texts[index]));
  };
  return run(texts.size(), encode, unpooled_rows(prompt), options, observer);
}

Vectors SentenceModel::rerank(std::string_view query, std::span<const std::string_view> documents,
                              const EmbedOptions& options, const Observer& observer) const {
  const std::string prompt = prompt_for(options), first = cat(prompt, query);
  const auto encode = [&](size_t index) {
    return tokenizer_.encode_within(encoder_->context(), first, documents[index]);
  };
  Vectors scores = run(documents.size(), encode, unpooled_rows(prompt), options, observer);
  if (settings_.applies_sigmoid)
    for (float& score : scores.values) score = 1 / (1 + std::exp(-score));
  return scores;
}

Vectors SentenceModel::run(size_t count, const Encode& encode, int64_t unpooled, const EmbedOptions& options,
                           const Observer& observer) const {
  const int64_t width = dimensions_for(options), limit = encoder_->context();
  Vectors vectors{width, std::vector<float>(count * width)};
  std::vector<Tokenizer::Fitted> texts;
  std::vector<Sequence> sequences;
  std::vector<size_t> places;
  for (size_t index = 0; index < count; ++index) {
    if (index % 256 == 255) observer.progress({"Tokenising", index, count});
    Tokenizer::Fitted text = encode(index);
    const int64_t rows = std::ssize(text.tokens);
    if (rows > limit || (text.was_cut && options.refuses_long_texts))
      throw Error(
          Code::context_full,
          {.cause = cat("text ", index + 1, " has more than the ", limit, " tokens that the model reads"),
           .remedy = "split it, let it be truncated, or choose a larger --ctx if the model allows one"});
    vectors.tokens.push_back(rows);
    vectors.truncated.push_back(text.was_cut ? 1 : 0);
    if (rows == 0) continue;
    sequences.push_back({rows, std::min(unpooled, rows - 1)});
    texts.push_back(std::move(text));
    places.push_back(index);
  }
  encoder_->run(
      sequences,
      [&](size_t index, InputRows& inputs) {
        rows_.append(texts[index].tokens, texts[index].types, inputs[0]);
      },
      [&](size_t index, std::span<const float> result) {
        const std::span<float> vector = std::span(vectors.values).subspan(places[index] * width, width);
        std::ranges::copy(result.first(width), vector.begin());
        if (settings_.is_normalised && width < settings_.width) to_unit_length(vector);
      },
      [&](size_t done) { observer.progress({"Encoding texts", done, sequences.size()}); });
  if (encoder_->device() == Device::npu) qnn::pass_on_warnings(observer);
  return vectors;
}

std::string SentenceModel::prompt_for(const EmbedOptions& options) const {
  if (options.prompt && options.prompt_name)
    throw Error(Code::invalid_argument,
                {.cause = "a prompt was given both by name and as text", .remedy = "give one of them"});
  if (options.prompt) return *options.prompt;
  const std::string name = options.prompt_name.value_or(settings_.default_prompt);
  if (const auto found = settings_.prompts.find(name); found != settings_.prompts.end()) return found->second;
  if (name.empty()) return "";
  std::vector<std::string> names;
  names.reserve(settings_.prompts.size());
  for (const auto& [known, text] : settings_.prompts) names.push_back(quote(known));
  throw Error(Code::invalid_argument,
              {.cause = cat("the model has no prompt called ", quote(name)),
               .remedy = cat(names.empty() ? "it has none; " : cat("choose one of ", join(names), ", or "),
                             "put its words before each text, as --prefix does")});
}

// The prompt's tokens, with those that start a text but without one that ends it.
int64_t SentenceModel::unpooled_rows(const std::string& prompt) const {
  if (settings_.pools_prompt || prompt.empty()) return 0;
  const std::vector<Token> framed = tokenizer_.encode(prompt, Framing::add_special_tokens),
                           bare = tokenizer_.encode(prompt, Framing::as_written);
  const bool ends_with_frame = !framed.empty() && (bare.empty() || framed.back() != bare.back());
  return std::ssize(framed) - (ends_with_frame ? 1 : 0);
}

int64_t SentenceModel::dimensions_for(const EmbedOptions& options) const {
  if (options.dimensions >= 0 && options.dimensions <= settings_.width)
    return options.dimensions > 0 ? options.dimensions : settings_.dimensions;
  throw Error(
      Code::invalid_argument,
      {.cause = cat(options.dimensions, " dimensions were asked for, and the model gives ", settings_.width),
       .remedy = cat("choose --dimensions from 1 to ", settings_.width)});
}

}  // namespace sixfold
