#pragma once

#include <chrono>
#include <utility>

namespace sixfold {

class Stopwatch {
 public:
  // The time since the last lap, or since it was made.
  double lap_ms() {
    const Clock::time_point before = std::exchange(start_, Clock::now());
    return std::chrono::duration<double, std::milli>(start_ - before).count();
  }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

}  // namespace sixfold
