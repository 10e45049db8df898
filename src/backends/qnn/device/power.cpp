#include "backends/qnn/device/power.h"

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "backends/qnn/api/one_for_each.h"

namespace sixfold::qnn {
namespace {

using Clock = std::chrono::steady_clock;
constexpr auto linger = std::chrono::milliseconds(300);

struct Level {
  bool scaling;
  uint32_t policy;
  uint32_t corner;
  uint32_t sleep_latency_us;
  uint32_t rpc_latency_us;  // How soon the processor must wake for an answer; 0 for no demand.
  uint32_t rpc_polling_us;  // How long it spins for one instead of sleeping.
};

// One for each PowerMode, from the fastest, and then idleness.
constexpr std::array<Level, 4> levels = {{
    {false, abi::performance_policy, abi::highest_corner, 40, 100, 9999},
    {true, abi::performance_policy, abi::nominal_plus_corner, 1000, 100, 0},
    {true, abi::saver_policy, abi::svs_corner, 1000, 0, 0},
    {true, abi::saver_policy, abi::lowest_corner, 2000, 0, 0},
}};
constexpr size_t idle = levels.size() - 1;

// The votes of one client of QNN's power interface. It exists only during work: destroying a client withdraws
// its votes, and a restart of the NPU may have made an old one stale.
class Ballot {
 public:
  explicit Ballot(std::shared_ptr<const Device> device) : device_(std::move(device)) {}

  void cast(const Level& level) {
    if (!client_ && !open()) return;
    const abi::Corners corners{.min = level.corner, .target = level.corner, .max = level.corner};
    abi::PowerOption clocks{.kind = abi::clocks_option};
    clocks.clocks = {.client = *client_,
                     .scaling = level.scaling ? 1U : 0U,
                     .scaling_policy = level.policy,
                     .sleep_latency_us = level.sleep_latency_us,
                     .bus = corners,
                     .core = corners};
    // In three calls, since some drivers have only the first.
    accept("set the NPU's clocks", set(clocks));
    accept("set how soon the processor wakes", set_time(abi::rpc_latency_option, level.rpc_latency_us));
    accept("set how long the processor polls", set_time(abi::rpc_polling_option, level.rpc_polling_us));
  }

  void close() {
    if (client_) power_->destroy_power_client(*client_);
    client_.reset();
  }

 private:
  bool open() {
    if (!accept("reach the NPU's power controls", device_->api().device_get_infrastructure(&power_)))
      return false;
    constexpr abi::Status unsupported = 13004;
    uint32_t client = 0;
    const bool offered = power_ != nullptr && power_->kind == 0;
    if (accept("register for power votes",
               offered ? power_->create_power_client(device_->hardware_id(), device_->core_id(), &client)
                       : unsupported))
      client_ = client;
    return client_.has_value();
  }

  abi::Status set(const abi::PowerOption& option) const {
    const std::array<const abi::PowerOption*, 2> options = {&option, nullptr};
    return power_->set_power(*client_, options.data());
  }

  abi::Status set_time(uint32_t kind, uint32_t microseconds) const {
    abi::PowerOption option{.kind = kind};
    option.words[0] = microseconds;
    return set(option);
  }

  // A model still runs without a vote, so only a restart is thrown.
  bool accept(std::string_view action, abi::Status status) {
    try {
      check(action, status);
      return true;
    } catch (const DeviceRestarted&) {
      throw;
    } catch (const Error& refusal) {
      if (!std::exchange(warned_, true))
        warn(cat("A power vote was refused, so the NPU may be slower than --power asks: ", refusal.cause(),
                 "; update the NPU's firmware and driver"));
      return false;
    }
  }

  std::shared_ptr<const Device> device_;
  const abi::Infrastructure* power_ = nullptr;
  std::optional<uint32_t> client_;
  bool warned_ = false;
};

}  // namespace

// One for each NPU, because polling and latency belong to the process, whichever client sets them.
class Governor {
 public:
  explicit Governor(std::shared_ptr<const Device> device)
      : ballot_(std::move(device)), thread_([this] { watch(); }) {}
  Governor(const Governor&) = delete;
  Governor& operator=(const Governor&) = delete;

  ~Governor() {
    {
      const std::scoped_lock lock(mutex_);
      stopping_ = true;
    }
    changed_.notify_one();
    thread_.join();
    lower_to(idle);
  }

  void begin(size_t level) {
    const std::scoped_lock lock(mutex_);
    if (restarts_ != restarts_seen()) forget();
    if (level < held_) {
      held_ = std::min(level, wanted());
      changed_.notify_one();
      ballot_.cast(levels.at(held_));
    }
    ++demands_.at(level).calls;
  }

  void end(size_t level) {
    const std::scoped_lock lock(mutex_);
    Demand& demand = demands_.at(level);
    --demand.calls;
    demand.until = Clock::now() + linger;
  }

 private:
  struct Demand {
    int calls = 0;
    Clock::time_point until;
  };

  size_t wanted() const {
    const Clock::time_point now = Clock::now();
    size_t level = 0;
    while (level < idle && demands_.at(level).calls == 0 && demands_.at(level).until <= now) ++level;
    return level;
  }

  // A restart wipes the NPU's votes.
  void forget() {
    restarts_ = restarts_seen();
    ballot_.close();
    held_ = idle;
  }

  void lower_to(size_t level) {
    if (level <= held_) return;
    held_ = level;
    try {
      ballot_.cast(levels.at(level));
    } catch (const std::exception&) {
      held_ = idle;  // The next graph call meets the restart too, and has a caller to tell.
    }
    if (held_ == idle) ballot_.close();
  }

  // While the NPU is idle, this sleeps with no timer.
  void watch() {
    std::unique_lock lock(mutex_);
    while (!stopping_) {
      lower_to(wanted());
      if (held_ == idle) {
        changed_.wait(lock);
      } else {
        const Demand& demand = demands_.at(held_);
        changed_.wait_until(lock, demand.calls > 0 ? Clock::now() + linger : demand.until);
      }
    }
  }

  Ballot ballot_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::array<Demand, idle> demands_{};
  size_t held_ = idle;
  uint64_t restarts_ = restarts_seen();
  bool stopping_ = false;
  std::thread thread_;
};

PowerVoter::PowerVoter(const std::shared_ptr<const Device>& device, PowerMode mode)
    : governor_(one_for_each<Governor>(device.get(), device)), mode_(mode) {}

PowerVoter::Busy::Busy(Governor& governor, PowerMode mode) : governor_(governor), mode_(mode) {
  governor_.begin(static_cast<size_t>(mode_));
}

PowerVoter::Busy::~Busy() { governor_.end(static_cast<size_t>(mode_)); }

}  // namespace sixfold::qnn
