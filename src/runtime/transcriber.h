#pragma once

#include "media/loudness.h"
#include "media/resampler.h"
#include "runtime/window_reader.h"

namespace sixfold {

struct Segment {
  double start = 0;  // In seconds from the start of the audio.
  double end = 0;
  std::string text;  // As the model wrote it, with any space before it.
  std::vector<Token> tokens;
  std::string language;
};

// Transcribes audio of any length as it comes, in constant memory. The segments depend on the samples alone,
// and not on how they were cut up. One thread at a time may use it.
class Transcriber {
 public:
  struct Listener {
    std::function<void(const Segment&)> take;  // It may throw.
    Observer observer;
    double total_seconds = 0;  // For the progress, if it is known.
  };

  Transcriber(std::shared_ptr<const SpeechModel> model, const TranscribeOptions& options, int sample_rate);

  // Gives the segments of each window that these samples complete.
  void push(std::span<const float> samples, const Listener& listener);
  // Gives the rest. More audio may follow.
  void finish(const Listener& listener);
  // The words so far of the audio that no segment covers yet. It changes nothing.
  Segment guess(const Listener& listener);

  double seconds() const { return seconds_at(std::ssize(pending_)); }  // Of all the audio so far.
  std::string language() const;                                        // Empty if none was given or heard.
  const WindowReader::Totals& totals() const { return reader_.totals(); }

 private:
  struct Outcome {
    std::vector<Segment> segments;
    int64_t used = 0;  // Samples.
    std::string notice;
  };

  void take_window(const Listener& listener);
  Outcome read(const Loudness& loudness, int64_t size, const Listener& listener);
  // Drops the parts that the next window should hear again, and returns where it starts. Nothing if there is
  // no good place.
  std::optional<int64_t> keep_sound_part(std::vector<TimedWords>& parts, const Reading& reading,
                                         const Loudness& loudness, int64_t size) const;
  Outcome interpret(std::vector<TimedWords> parts, const Reading& reading, const Loudness& loudness,
                    int64_t used) const;
  Segment segment_of(std::vector<Token> words, int64_t start, int64_t end, const Reading& reading) const;
  WindowReader::Tick tick_for(const Listener& listener) const;
  int64_t samples_in(double seconds) const;
  double seconds_at(int64_t sample) const;

  std::shared_ptr<const SpeechModel> model_;
  WindowReader reader_;
  Resampler resampler_;
  std::map<std::string, size_t> language_tokens_;
  std::vector<float> pending_;  // At the model's rate.
  int64_t done_ = 0;            // The samples before those.
};

}  // namespace sixfold
