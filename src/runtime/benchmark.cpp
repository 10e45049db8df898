#include "runtime/benchmark.h"

#include <sys/resource.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "runtime/stopwatch.h"
#include "text/sampler.h"

namespace sixfold {
namespace {

constexpr int64_t count_limit = int64_t{1} << 28;

void validate(const BenchmarkOptions& options, int64_t context) {
  const auto [least, most] = std::minmax({options.prompt_tokens, options.generated_tokens, options.depth});
  if (least < 0 || most > count_limit || options.repeats < 1 ||
      options.prompt_tokens + options.generated_tokens == 0)
    throw Error(
        Code::invalid_argument,
        {.cause = cat("cannot measure ", options.prompt_tokens, " prompt and ", options.generated_tokens,
                      " generated tokens at depth ", options.depth, ", ", options.repeats, " times"),
         .remedy = "give counts of 0 or more, with some tokens to run and at least one repeat"});
  if (options.context_needed() > context)
    throw Error(Code::context_full,
                {.cause = cat("the benchmark needs ", options.context_needed(),
                              " tokens, but the context holds ", context),
                 .remedy = "lower -p, -n or --depth, or choose a larger --ctx if the model allows one"});
}

Measurement summarise(const std::vector<double>& samples) {
  if (samples.empty()) return {};
  const auto count = static_cast<double>(samples.size());
  const double mean = std::accumulate(samples.begin(), samples.end(), 0.0) / count;
  double squares = 0;
  for (const double sample : samples) squares += (sample - mean) * (sample - mean);
  return {mean, count > 1 ? std::sqrt(squares / (count - 1)) : 0};
}

uint64_t peak_resident_bytes() {
  rusage usage{};
  ::getrusage(RUSAGE_SELF, &usage);
  return static_cast<uint64_t>(usage.ru_maxrss) * 1024;
}

// A session that holds `depth` tokens whenever a test starts.
class Bench {
 public:
  Bench(Decoder& decoder, const BenchmarkOptions& options, const Observer& observer)
      : decoder_(decoder), session_(decoder.new_session()), tokens_(options.context_needed()) {
    std::minstd_rand random;  // NOLINT(cert-msc32-c, cert-msc51-cpp): every run takes the same tokens.
    for (Token& token : tokens_) token = static_cast<Token>(random() % decoder.vocabulary());
    decoder.run(*session_, next(options.depth), Wanted::none, {}, [&](int64_t done) {
      observer.progress(
          {"Filling the cache", static_cast<uint64_t>(done), static_cast<uint64_t>(options.depth)});
      return true;
    });
    start_ = session_->snapshot();
  }

  struct Prefill {
    double logits_ms = 0;
    double token_ms = 0;
  };

  Prefill prefill(int64_t count, const Decoder::KeepGoing& keep_going) {
    session_->restore(start_);
    Prefill times;
    Stopwatch stopwatch;
    const auto pick = [&](int64_t, std::span<float> logits) {
      times.logits_ms = stopwatch.lap_ms();
      likeliest_token(logits);
    };
    decoder_.run(*session_, next(count), Wanted::last, pick, keep_going);
    times.token_ms = times.logits_ms + stopwatch.lap_ms();
    return times;
  }

  double decode_ms(int64_t count, const Decoder::KeepGoing& keep_going) {
    session_->restore(start_);
    const Decoder::TakeLogits ignore = [](int64_t, std::span<float>) {};
    Stopwatch stopwatch;
    for (int64_t step = 0; step < count; ++step)
      decoder_.run(*session_, next(1), Wanted::last, ignore, keep_going);
    return stopwatch.lap_ms();
  }

 private:
  std::span<const Token> next(int64_t count) const {
    return std::span(tokens_).subspan(session_->position(), count);
  }

  Decoder& decoder_;
  std::unique_ptr<Session> session_;
  std::vector<Token> tokens_;
  Snapshot start_;
};

}  // namespace

int64_t BenchmarkOptions::context_needed() const { return depth + std::max(prompt_tokens, generated_tokens); }

BenchmarkResult run_benchmark(Decoder& decoder, const BenchmarkOptions& options, const Observer& observer) {
  validate(options, decoder.context());
  Bench bench(decoder, options, observer);
  Progress progress{.activity = "Measuring", .total = static_cast<uint64_t>(options.repeats)};
  const Decoder::KeepGoing report = [&](int64_t) {
    observer.progress(progress);
    return true;
  };
  const int64_t prompt = options.prompt_tokens;
  const int64_t generated = options.generated_tokens;
  if (options.warm_up) {
    if (prompt > 0) bench.prefill(prompt, report);
    if (generated > 0) bench.decode_ms(1, report);
  }

  std::vector<double> prefill_rates;
  std::vector<double> first_token_times;
  std::vector<double> decode_rates;
  for (; progress.done < progress.total; ++progress.done) {
    if (prompt > 0) {
      const Bench::Prefill times = bench.prefill(prompt, report);
      prefill_rates.push_back(1000 * static_cast<double>(prompt) / times.logits_ms);
      first_token_times.push_back(times.token_ms);
    }
    if (generated > 0)
      decode_rates.push_back(1000 * static_cast<double>(generated) / bench.decode_ms(generated, report));
  }
  return {summarise(prefill_rates), summarise(decode_rates), summarise(first_token_times),
          peak_resident_bytes()};
}

}  // namespace sixfold
