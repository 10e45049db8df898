#include "backends/qnn/api/handles.h"

#include <algorithm>
#include <map>
#include <mutex>

namespace sixfold::qnn {
namespace {

constexpr uint32_t device_soc_option = 0;
constexpr uint32_t context_weight_sharing_option = 1;

}  // namespace

abi::CustomOption& OptionList::add(uint32_t kind, std::initializer_list<uint32_t> value) {
  abi::CustomOption& payload = payloads_.emplace_back();
  payload.words[0] = kind;
  std::ranges::copy(value, payload.words.begin() + 2);
  pointers_.back() = &options_.emplace_back(abi::Option{.payload = &payload});
  pointers_.push_back(nullptr);
  return payload;
}

Device::Device(const Library& library, uint32_t soc_id) : library_(library) {
  abi::Handle raw = nullptr;
  check("create its log", api().log_create(log_message, log_level(), &raw));
  log_ = Owned(raw, api().log_free);
  check("start its HTP back end", api().backend_create(log_.get(), nullptr, &raw));
  backend_ = Owned(raw, api().backend_free);
  OptionList options;
  // The value moved from offset 4 to offset 8 between API 2.27 and 2.40, so it goes in both.
  if (soc_id != 0) options.add(device_soc_option, {soc_id}).words[1] = soc_id;
  check(soc_id != 0 ? cat("open a device for SoC ", soc_id) : "open the NPU",
        api().device_create(log_.get(), options.get(), &raw));
  device_ = Owned(raw, api().device_free);
}

std::shared_ptr<const Device> Device::open(const Library& library, uint32_t soc_id) {
  static std::mutex mutex;
  static std::map<std::pair<const Library*, uint32_t>, std::weak_ptr<const Device>> devices;
  const std::scoped_lock lock(mutex);
  std::weak_ptr<const Device>& known = devices[{&library, soc_id}];
  std::shared_ptr<const Device> device = known.lock();
  if (!device) known = device = std::make_shared<const Device>(library, soc_id);
  return device;
}

Context::Context(std::shared_ptr<const Device> device, abi::Handle context)
    : device_(std::move(device)),
      context_(context, [free = api().context_free](void* handle) { free(handle, /*profile=*/nullptr); }) {}

std::shared_ptr<const Context> Context::create(std::shared_ptr<const Device> device, bool share_weights) {
  OptionList options;
  if (share_weights) options.add(context_weight_sharing_option, {1});
  abi::Handle raw = nullptr;
  check("create a context",
        device->api().context_create(device->backend(), device->handle(), options.get(), &raw));
  return std::make_shared<const Context>(std::move(device), raw);
}

std::shared_ptr<const Context> Context::load(std::shared_ptr<const Device> device,
                                             std::span<const std::byte> binary) {
  abi::Handle raw = nullptr;
  check("load a context binary",
        device->api().context_create_from_binary(device->backend(), device->handle(), /*options=*/nullptr,
                                                 binary.data(), binary.size(), &raw, /*profile=*/nullptr));
  return std::make_shared<const Context>(std::move(device), raw);
}

std::vector<std::byte> Context::serialise() const {
  uint64_t size = 0;
  check("size a context binary", api().context_get_binary_size(handle(), &size));
  std::vector<std::byte> binary(size);
  check("write a context binary", api().context_get_binary(handle(), binary.data(), binary.size(), &size));
  binary.resize(size);
  return binary;
}

}  // namespace sixfold::qnn
