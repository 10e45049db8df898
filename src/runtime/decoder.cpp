#include "runtime/decoder.h"

#include <algorithm>
#include <array>

#include "backends/qnn/api/failure.h"
#include "runtime/known_answer.h"
#include "runtime/memory_fit.h"

namespace sixfold {
namespace {

std::vector<float> read_positions(const Bundle& bundle, int64_t context, int64_t width) {
  if (!transcribes(bundle)) return {};
  const std::optional<EmbeddingTable> table =
      EmbeddingTable::in_file(bundle.file(bundle.manifest()["embeddings"].string()), position_tensor);
  if (!table || table->vocabulary < context || table->width != width)
    bundle.fail("it has no sound table of positions");
  return table->read_all();
}

}  // namespace

Decoder::Decoder(Device device, std::unique_ptr<Stage> stage, EmbeddingTable table,
                 std::vector<float> positions)
    : device_(device),
      stage_(std::move(stage)),
      long_after_(stage_->long_after()),
      table_(std::move(table)),
      positions_(std::move(positions)) {
  embeddings_.reserve(std::max(most_tried_rows, stage_->next_rows(0, context(), Wanted::last)) *
                      table_.width);
  logits_.reserve(most_tried_rows * vocabulary());
}

std::vector<std::unique_ptr<Decoder>> Decoder::load_replicas(const Bundle& bundle, const RunOptions& options,
                                                             const Observer& observer,
                                                             std::string_view task) {
  require_task(bundle, task);
  const Device device = device_for_bundle(bundle, options.device);
  const StoredStage stage = fit_in_memory(bundle, device, options, observer);
  LoadOptions load = options.load;
  const uint32_t replicas =
      device == Device::npu && load.npus.replicate ? std::exchange(load.npus.count, 1) : 1;
  std::vector<std::unique_ptr<Decoder>> decoders;
  for (; decoders.size() < replicas; ++load.npus.first) {
    std::unique_ptr<Stage> loaded = load_stage(device, stage, load, observer);
    const EmbeddingTable table = EmbeddingTable::in_bundle(bundle);
    decoders.push_back(std::make_unique<Decoder>(device, std::move(loaded), table,
                                                 read_positions(bundle, stage.context, table.width)));
    if (device != Device::npu) continue;
    Decoder& decoder = *decoders.back();
    check_known_answer(decoder, stage, {.load = load, .measures_error = options.measures_error}, observer);
    // Made now, or a model that is loaded next could take its room on the NPU.
    decoder.first_session_ = decoder.new_session();
  }
  qnn::pass_on_warnings(observer);
  return decoders;
}

std::unique_ptr<Decoder> Decoder::load(const Bundle& bundle, RunOptions options, const Observer& observer,
                                       std::string_view task) {
  if (options.load.npus.replicate) options.load.npus.count = 1;
  return std::move(load_replicas(bundle, options, observer, task)[0]);
}

std::unique_ptr<Session> Decoder::new_session() {
  const std::scoped_lock lock(turn_);
  return first_session_ ? std::exchange(first_session_, nullptr) : stage_->new_session();
}

int64_t Decoder::run(Session& session, std::span<const Token> tokens, Wanted wanted, const TakeLogits& take,
                     const KeepGoing& keep_going, const GivenRows* given) {
  const int64_t total = std::ssize(tokens);
  if (session.position() + total > context())
    throw Error(Code::context_full,
                {.cause = cat(session.position() + total, " tokens do not fit the context of ", context()),
                 .remedy = "shorten the text, or choose a larger --ctx if the model allows one"});
  if (session.position() == 0 && is_long(total)) session.start_long();
  int64_t done = 0;
  while (done < total && (!keep_going || keep_going(done))) {
    const std::scoped_lock lock(turn_);
    const Span span = next_span(session, tokens.subspan(done), wanted, given);
    const int64_t rows = span.rows;
    step(span, tokens.subspan(done, rows), given);
    require_finite(logits_, session.position() + rows);
    session.commit(rows);
    done += rows;
    for (int64_t row = 0; row < span.wanted_rows(); ++row)
      take(done - span.wanted_rows() + row, logits_of(row));
  }
  return done;
}

int64_t Decoder::rows_to_try(int64_t position, int64_t most) const {
  const int64_t end = position < long_after_ ? std::min(context(), long_after_) : context();
  return stage_->next_rows(position, std::min({most, most_tried_rows, end - position}), Wanted::all);
}

void Decoder::try_rows(Session& session, std::span<const Token> tokens, const CheckLogits& check) {
  const std::scoped_lock lock(turn_);
  step({&session, std::ssize(tokens), Wanted::all}, tokens);
  for (int64_t row = 0; row < std::ssize(tokens); ++row) {
    require_finite(logits_of(row), session.position() + row + 1);
    if (!check(row, logits_of(row))) break;
  }
}

void Decoder::keep(Session& session, int64_t rows) {
  const std::scoped_lock lock(turn_);
  session.commit(rows);
}

Span Decoder::next_span(Session& session, std::span<const Token> rest, Wanted wanted,
                        const GivenRows* given) const {
  const bool has_blocks = given != nullptr && given->see_both_ways(), is_block = has_blocks && rest[0] < 0;
  int64_t rows = std::ssize(rest);
  if (has_blocks)
    rows = std::ranges::find_if(rest, [&](Token token) { return (token < 0) != is_block; }) - rest.begin();
  if (!is_block) rows = stage_->next_rows(session.position(), rows, wanted);
  return {&session, rows, wanted == Wanted::last && rows < std::ssize(rest) ? Wanted::none : wanted,
          is_block};
}

void Decoder::step(const Span& span, std::span<const Token> tokens, const GivenRows* given) {
  embed(tokens, given);
  if (!positions_.empty())
    std::ranges::transform(embeddings_, std::span(positions_).subspan(span.session->position() * width()),
                           embeddings_.begin(), std::plus());
  logits_.resize(span.wanted_rows() * vocabulary());
  stage_->step({&span, 1}, std::array{std::span<const float>(embeddings_)},
               std::array{std::span<float>(logits_)});
}

void Decoder::embed(std::span<const Token> tokens, const GivenRows* given) {
  embeddings_.resize(tokens.size() * table_.width);
  for (size_t row = 0; row < tokens.size(); ++row) {
    if (tokens[row] < 0 && given != nullptr) {
      std::ranges::copy(given->row(tokens[row]), &embeddings_[row * table_.width]);
      continue;
    }
    if (tokens[row] < 0 || tokens[row] >= vocabulary())
      throw Error(
          Code::invalid_argument,
          {.cause = cat("token ", tokens[row], " is outside the model's vocabulary of ", vocabulary()),
           .remedy = "check that the tokenizer belongs to this model"});
    table_.read_row(tokens[row], std::span(embeddings_).subspan(row * table_.width, table_.width));
  }
}

void Decoder::require_finite(std::span<const float> logits, int64_t position) const {
  // Adding one to a full exponent carries into the sign bit. This vectorises, where std::isfinite does not.
  uint32_t carries = 0;
  for (const float logit : logits) carries |= (std::bit_cast<uint32_t>(logit) & 0x7F800000U) + 0x00800000U;
  if (carries >> 31 == 0) return;
  throw Error(
      Code::numeric,
      {.cause = cat("the model gave non-finite logits on ", name_of(device_), " within the first ", position,
                    " tokens"),
       .remedy = device_ == Device::reference
                     ? "the checkpoint's weights overflow even fp32; get a sound copy"
                     : "its activations may overflow fp16: try --device reference, and if that works, "
                       "report the model to us"});
}

}  // namespace sixfold
