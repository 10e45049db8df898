#include "runtime/device.h"

#include <algorithm>
#include <array>

#include "backends/cpu/cpu.h"
#include "backends/reference/reference.h"

namespace sixfold {
namespace {

constexpr std::array<std::string_view, 4> device_names = {"npu", "emulator", "cpu", "reference"};

}  // namespace

std::string_view name_of(Device device) { return device_names.at(static_cast<size_t>(device)); }

std::optional<Device> parse_device(std::string_view name) {
  if (name.empty() || name == "auto") return std::nullopt;
  const auto* found = std::ranges::find(device_names, name);
  if (found != device_names.end()) return static_cast<Device>(found - device_names.begin());
  throw Error(Code::invalid_argument, {.cause = cat("there is no device called ", quote(name)),
                                       .remedy = cat("choose one of auto, ", join(device_names))});
}

Device default_device() { return Device::cpu; }

Device device_for_bundle(const Bundle& bundle, std::optional<Device> /*requested*/) {
  return *parse_device(bundle.manifest()["backend"].string());
}

std::unique_ptr<Stage> load_stage(Device device, const StoredStage& stage, const LoadOptions& options) {
  switch (device) {
    case Device::cpu: return cpu::load(stage, options);
    case Device::reference: return reference::load(stage, options);
    default: fail_internal("this device has no back end yet");
  }
}

}  // namespace sixfold
