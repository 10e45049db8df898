#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include "backend/backend.h"

namespace sixfold {

enum class Device : uint8_t { npu, emulator, cpu, reference };

inline bool uses_qnn(Device device) { return device == Device::npu || device == Device::emulator; }

std::string_view name_of(Device device);
// Nothing for "auto" or "". Any other unknown name is an error that lists the devices.
std::optional<Device> parse_device(std::string_view name);

// What "auto" means for a checkpoint: the NPU on a machine with Hexagon hardware, else the CPU.
Device default_device();

// The device that runs a bundle. Throws if the one that the user asked for cannot: nothing falls back.
Device device_for_bundle(const Bundle& bundle, std::optional<Device> requested);

std::unique_ptr<Stage> load_stage(Device device, const StoredStage& stage, const LoadOptions& options,
                                  const Observer& observer = {});
std::unique_ptr<EncoderStage> load_encoder_stage(Device device, const StoredStage& stage,
                                                 const LoadOptions& options);

}  // namespace sixfold
