#include "runtime/device.h"

#include <algorithm>
#include <array>

#include "backends/cpu/cpu.h"
#include "backends/qnn/run/load.h"
#include "backends/qnn/socs.h"
#include "backends/qnn/vendor/stage.h"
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

Device default_device() { return qnn::has_hexagon() ? Device::npu : Device::cpu; }

Device device_for_bundle(const Bundle& bundle, std::optional<Device> requested) {
  const JsonField backend = bundle.manifest()["backend"];
  const auto* name = std::ranges::find(device_names, backend.string());
  if (name == device_names.end())
    throw Error(
        Code::incompatible_bundle,
        {.cause = cat(backend.where(), " is ", quote(backend.string()), ", which this version does not have"),
         .remedy = "upgrade Sixfold, or compile the model again with this version"});
  const auto compiled = static_cast<Device>(name - device_names.begin());
  const Device device = requested.value_or(compiled);
  const std::string& target = bundle.manifest()["target"].string();
  if (device != compiled && !(uses_qnn(device) && uses_qnn(compiled)))
    throw Error(
        Code::incompatible_bundle,
        {.cause = cat("the bundle ", bundle.folder(), " was compiled for ", target, ", and cannot run on ",
                      name_of(device)),
         .remedy = cat("leave out --device, or run the checkpoint itself with --device ", name_of(device))});
  if (device == Device::npu && !qnn::has_hexagon())
    throw Error(Code::device, {.cause = cat("the bundle ", bundle.folder(), " is for the NPU of ", target,
                                            ", and this machine has no Hexagon NPU"),
                               .remedy = "copy it to such a device; here, --device emulator runs a bundle "
                                         "compiled with --no-weight-sharing"});
  return device;
}

std::unique_ptr<Stage> load_stage(Device device, const StoredStage& stage, const LoadOptions& options,
                                  const Observer& observer) {
  if (stage.bundle.qhexrt() != nullptr)
    return qnn::vendor::load(stage, options, /*emulated=*/device == Device::emulator, observer);
  switch (device) {
    case Device::npu: return qnn::load(stage, options);
    case Device::emulator: return qnn::load_emulated(stage, options);
    case Device::cpu: return cpu::load(stage, options);
    case Device::reference: return reference::load(stage, options);
  }
  fail_internal("a device has no back end");
}

std::unique_ptr<EncoderStage> load_encoder_stage(Device device, const StoredStage& stage,
                                                 const LoadOptions& options) {
  if (uses_qnn(device)) return qnn::load_encoder(stage, options, /*emulated=*/device == Device::emulator);
  return device == Device::cpu ? cpu::load_encoder(stage, options) : reference::load_encoder(stage, options);
}

}  // namespace sixfold
