#include "compiler/fit.h"

#include <algorithm>
#include <map>

#include "backend/work.h"
#include "backends/cpu/cpu.h"
#include "backends/qnn/lower/memory.h"
#include "backends/qnn/lower/sharding.h"
#include "compiler/cache.h"
#include "compiler/compile_encoder.h"
#include "compiler/voice_source.h"
#include "runtime/memory_room.h"

namespace sixfold {
namespace {

// Each bucket's graphs take longer to compile than the last one's, so a larger context has to be asked for.
constexpr int64_t most_chosen_npu_context = 32768;
constexpr int64_t most_chosen_host_context = int64_t{1} << 24;

// Calibrating has yet to say how wide an integer cache will be. A choice assumes 16 bits and a refusal 8.
enum class Guess : uint8_t { cautious, hopeful };

class Forecast {
 public:
  Forecast(const DecoderSource& source, const CompileOptions& options, Guess guess)
      : source_(source), options_(options) {
    const Recipe recipe = recipe_of(options);
    const NumberType unknown = guess == Guess::hopeful ? NumberType::int8 : NumberType::int16;
    has_narrow_cache_ = recipe.integer_activations && recipe.cache.value_or(unknown) == NumberType::int8;
    if (uses_qnn(options.device)) target_ = qnn_target(options);
  }

  // Of the bundle that is compiled for a context.
  const Footprint& footprint(int64_t context) {
    const auto known = footprints_.find(context);
    return known != footprints_.end() ? known->second : footprints_[context] = predict(stage(context));
  }

  std::optional<Explanation> oversized_shard(int64_t context) const {
    if (!target_) return std::nullopt;
    return qnn::find_oversized_shard(stage(context), target_->soc, qnn::plan_stage(stage(context), *target_));
  }

  // It must not outlive this.
  MemoryDemand demand(std::string name) {
    const int64_t limit = target_ ? most_chosen_npu_context : most_chosen_host_context;
    std::vector<int64_t> contexts = doubling_contexts(std::min(source_.model().context_limit, limit));
    while (contexts.size() > 1 && oversized_shard(contexts.back())) contexts.pop_back();
    return {.model = std::move(name),
            .quant = source_.weights().format(),
            .npus = options_.device == Device::npu ? options_.load.npus : NpuChoice(),
            .contexts = std::move(contexts),
            .least = [this](int64_t context, const NpuChoice& npus) {
              return footprint(context).at(context, Copies::one, npus);
            }};
  }

 private:
  StageSource stage(int64_t context) const {
    StageSource stage = source_.stage();
    stage.context = context;
    return stage;
  }

  Footprint predict(const StageSource& stage) const {
    if (!target_) {
      const bool on_cpu = options_.device == Device::cpu;
      return Footprint::on_host(stage, "", count_work(stage, 0, 1).weight_bytes, /*working_bytes=*/0,
                                on_cpu ? sizeof(Half) : sizeof(float),
                                on_cpu ? cpu::most_cache_slots : nullptr);
    }
    Footprint footprint = qnn::predict_footprint(stage, qnn::plan_stage(stage, *target_));
    if (has_narrow_cache_) {
      footprint.position_bytes /= 2;
      for (auto& [slots, bytes] : footprint.ring_bytes) bytes /= 2;
    }
    return footprint;
  }

  const DecoderSource& source_;
  const CompileOptions& options_;
  std::optional<qnn::Target> target_;
  bool has_narrow_cache_ = false;
  std::map<int64_t, Footprint> footprints_;
};

bool is_for_this_machine(const CompileOptions& options) {
  return options.runs_here || (options.device == Device::npu && options.soc.empty());
}

int64_t largest_context(const DecoderSource& source, const CompileOptions& options,
                        const Observer& observer) {
  if (options.device == Device::npu && !is_for_this_machine(options) && !options.memory.limit_bytes)
    throw Error(Code::invalid_argument, {.cause = cat("--ctx auto cannot tell how much memory a device with ",
                                                      options.soc, " has free"),
                                         .remedy = "give that with --memory MB, or give --ctx a number"});
  const std::optional<MemoryRoom> room = MemoryRoom::find(options.memory);
  if (!room) {
    observer.notice(
        cat("--ctx auto chose the usual ", source.context(), " tokens, as the memory available is unknown"));
    return source.context();
  }
  Forecast forecast(source, options, Guess::cautious);
  const MemoryDemand demand = forecast.demand("");
  const int64_t context = room->largest_context(demand);
  if (room->has_spare(demand.at(context), 0))
    observer.notice(room->describe_choice(demand.at(context), context));
  return context;
}

}  // namespace

int64_t fit_context(const DecoderSource& source, const std::string& name, const CompileOptions& options,
                    const Observer& observer) {
  const int64_t context =
      options.context == auto_context ? largest_context(source, options, observer) : source.context();
  Forecast forecast(source, options, Guess::hopeful);
  if (const std::optional<Explanation> problem = forecast.oversized_shard(context))
    throw Error(Code::out_of_memory, *problem);
  if (!is_for_this_machine(options) && !options.memory.limit_bytes) return context;
  if (const std::optional<MemoryRoom> room = MemoryRoom::find(options.memory))
    room->require(forecast.demand(name), context);
  return context;
}

CompileOptions options_to_run_here(const CheckpointLocation& checkpoint, CompileOptions options) {
  options.runs_here = true;
  const Task task = find_task(checkpoint);
  if (encodes_text(task)) options = with_encoder_defaults(options);
  if (task == Task::synthesis) voice_format(options);  // Or a cached bundle would hide that they are refused.
  if (options.context != auto_context) return options;
  const auto at = [options](int64_t context) {
    CompileOptions fixed = options;
    fixed.context = context;
    return fixed;
  };
  const std::optional<MemoryRoom> room = MemoryRoom::find(options.memory);
  if (!room || task != Task::generation) return at(0);
  const DecoderSource source(checkpoint.folder, recipe_of(options).weights, /*context=*/0);
  Forecast forecast(source, options, Guess::cautious);
  const MemoryDemand demand = forecast.demand(checkpoint.name);
  const int64_t smallest = demand.contexts.front();
  // On the host a bundle is the same for any context, so one serves whatever loading then chooses.
  if (!uses_qnn(options.device)) {
    room->require(demand, smallest);
    options = at(demand.contexts.back());
    options.runs_here = false;  // Not at that context.
    options.memory.limit_bytes.reset();
    return options;
  }
  const int64_t worth_compiling = room->largest_context(demand, /*share=*/0.25);
  for (auto context = demand.contexts.rbegin();
       !options.memory.limit_bytes && context != demand.contexts.rend(); ++context)
    if (*context >= worth_compiling &&
        is_cached(checkpoint, {Shelf::bundles, describe_options(at(*context))}) &&
        room->has_spare(forecast.footprint(*context).at(smallest, Copies::one, demand.npus), 0))
      return at(*context);
  return at(room->largest_context(demand));
}

}  // namespace sixfold
