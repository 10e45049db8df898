#pragma once

#include <deque>
#include <functional>
#include <initializer_list>
#include <memory>
#include <span>
#include <vector>

#include "backends/qnn/api/library.h"

namespace sixfold::qnn {

// Owns one of QNN's handles.
using Owned = std::unique_ptr<void, std::function<void(void*)>>;

// A list of HTP's own options, in the form that QNN takes.
class OptionList {
 public:
  // `value` starts 8 bytes into the option.
  abi::CustomOption& add(uint32_t kind, std::initializer_list<uint32_t> value);
  abi::Options get() const { return pointers_.data(); }

 private:
  std::deque<abi::CustomOption> payloads_;
  std::deque<abi::Option> options_;
  std::vector<const abi::Option*> pointers_ = {nullptr};
};

// QNN's log, back end and device.
class Device {
 public:
  // On x86, `soc_id` chooses the chip to compile for and to emulate. 0 takes the machine's own. Users of the
  // same chip share a device, because a second handle has been seen to break the first.
  static std::shared_ptr<const Device> open(const Library& library, uint32_t soc_id);
  Device(const Library& library, uint32_t soc_id);

  const abi::Functions& api() const { return library_.api(); }
  abi::Handle backend() const { return backend_.get(); }
  abi::Handle handle() const { return device_.get(); }

 private:
  const Library& library_;
  Owned log_;
  Owned backend_;
  Owned device_;
};

// A set of graphs that are serialised together. It keeps its device open.
class Context {
 public:
  static std::shared_ptr<const Context> create(std::shared_ptr<const Device> device, bool share_weights);
  static std::shared_ptr<const Context> load(std::shared_ptr<const Device> device,
                                             std::span<const std::byte> binary);
  Context(std::shared_ptr<const Device> device, abi::Handle context);

  const Device& device() const { return *device_; }
  const abi::Functions& api() const { return device_->api(); }
  abi::Handle handle() const { return context_.get(); }

  std::vector<std::byte> serialise() const;

 private:
  std::shared_ptr<const Device> device_;
  Owned context_;
};

}  // namespace sixfold::qnn
