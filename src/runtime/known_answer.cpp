#include "runtime/known_answer.h"

#include <array>
#include <cmath>
#include <numeric>

#include "backends/qnn/device/npus.h"

namespace sixfold {
namespace {

// In SmolLM2-135M, wrong positions, swapped tokens or a wrong row are off by 0.3 or more. Integers get more
// room, since the simulation that made the probe and a device round many values to neighbouring codes.
constexpr double fp16_limit = 0.1;
constexpr double integer_limit = 0.2;

struct Probe {
  std::vector<Token> tokens;
  std::vector<Token> ids;  // The likeliest after them.
  std::vector<double> logits;

  Probe(const JsonField& json, int64_t vocabulary) {
    for (const JsonField& token : json["tokens"].items())
      tokens.push_back(static_cast<Token>(token.integer(0, vocabulary - 1)));
    for (const JsonField& id : json["ids"].items())
      ids.push_back(static_cast<Token>(id.integer(0, vocabulary - 1)));
    for (const JsonField& logit : json["logits"].items()) logits.push_back(logit.number());
    if (tokens.empty() || ids.empty() || ids.size() != logits.size()) json.fail("is incomplete");
  }

  // As a share of how far the known logits stand above the average one.
  double error_of(std::span<const float> actual) const {
    const double mean =
        std::accumulate(actual.begin(), actual.end(), 0.0) / static_cast<double>(actual.size());
    double distance = 0, length = 1e-12;
    for (size_t i = 0; i < ids.size(); ++i) {
      distance += std::pow(actual[ids[i]] - logits[i], 2);
      length += std::pow(logits[i] - mean, 2);
    }
    return std::sqrt(distance / length);
  }
};

// As a prompt, and then with the last token decoded from the cache: those take different graphs.
double worst_error(Decoder& decoder, const Probe& probe) {
  const std::span<const Token> tokens = probe.tokens;
  const auto session = decoder.new_session();
  remember_sample(*session);
  double worst = 0;
  for (const size_t cached : {size_t{0}, tokens.size() - 1}) {
    session->rewind_to(0);
    decoder.run(*session, tokens.first(cached), Wanted::none, {});
    decoder.run(
        *session, tokens.subspan(cached), Wanted::last,
        [&](int64_t /*index*/, std::span<float> logits) { worst = std::max(worst, probe.error_of(logits)); });
  }
  return worst;
}

double worst_error_after_any_restart(Decoder& decoder, const Probe& probe) {
  try {
    return worst_error(decoder, probe);
  } catch (const DeviceRestarted&) {
    return worst_error(decoder, probe);
  }
}

// `what` is the subject of "... off by", and tells a bundle's checks apart.
void check_once(const StoredStage& stage, const LoadOptions& options, std::string_view what, double limit,
                const std::function<double()>& measure, const Observer& observer) {
  const qnn::Library& library = qnn::load_device_library(options.qnn_folder);
  const qnn::NpuInfo npu = qnn::find_npu(library, options.npus.first);
  const std::string place = options.npus.count == 1
                                ? cat("NPU ", npu.index)
                                : cat("NPUs ", npu.index, " to ", npu.index + options.npus.count - 1);
  const std::string setting =
      cat(place, " of ", npu.name, " (v", npu.arch, ") with QAIRT ", library.version());
  stage.bundle.check_once(
      cat(what, " on ", place), cat(setting, " ", stage.description["variants"].items().size()), [&] {
        observer.progress({.activity = "Checking a known answer on the NPU"});
        const double error = measure();
        if (error <= limit) {
          observer.notice(
              cat("Checked a known answer on ", place, ": it is off by ", error, " (limit ", limit, ")."));
          return;
        }
        throw Error(
            Code::numeric,
            {.cause =
                 cat("the bundle ", stage.bundle.folder(), " gives a wrong answer on ", setting,
                     ": its known ", what, " are off by ", error, " of their size, and the limit is ", limit),
             .remedy =
                 "use --device cpu for now. 'sixfold verify' shows how wrong this NPU is on a text; please "
                 "send us that, and what 'sixfold doctor' prints"});
      });
}

void check(const StoredStage& stage, const RunOptions& options, std::string_view what, double limit,
           const std::function<double()>& measure, const Observer& observer) {
  try {
    check_once(stage, options.load, what, limit, measure, observer);
  } catch (const Error& error) {
    if (!options.measures_error || error.code() != Code::numeric) throw;
    observer.notice("Warning: " + error.cause());
  }
}

}  // namespace

void check_known_answer(Decoder& decoder, const StoredStage& stage, const RunOptions& options,
                        const Observer& observer) {
  const JsonField& manifest = stage.bundle.manifest();
  if (!manifest["probe"].present()) return;
  const Probe probe(manifest["probe"], decoder.vocabulary());
  if (std::ssize(probe.tokens) > decoder.context()) return;
  check(
      stage, options, "logits", manifest["precision"].present() ? integer_limit : fp16_limit,
      [&] { return worst_error_after_any_restart(decoder, probe); }, observer);
}

void check_known_answer(Encoder& encoder, const StoredStage& stage, const RunOptions& options,
                        const Observer& observer) {
  const JsonField probe = stage.description["probe"];
  const int64_t rows = probe["rows"].integer(1, 1 << 16);
  if (rows > encoder.context()) return;
  std::vector<float> known;
  for (const JsonField& value : probe["last_row"].items())
    known.push_back(static_cast<float>(value.number()));
  if (std::ssize(known) != encoder.width()) probe.fail("is incomplete");
  check(
      stage, options, "encodings", fp16_limit,
      [&] {
        const std::vector<float> results = encoder.run_samples(std::array{Sequence{rows}});
        return result_error(std::span(results).last(known.size()), known);
      },
      observer);
}

}  // namespace sixfold
