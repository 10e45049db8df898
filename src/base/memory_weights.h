#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "base/weight_source.h"

namespace sixfold {

// Weights that a program makes up, in fp32.
class MemoryWeights : public WeightSource {
 public:
  void add(const std::string& name, const Dims& dims, std::vector<float> values) {
    tensors_[name] = {dims, std::move(values)};
  }

  std::optional<TensorView> find(std::string_view name) const override {
    const auto found = tensors_.find(name);
    if (found == tensors_.end()) return std::nullopt;
    return TensorView{DType::f32, found->second.first, std::as_bytes(std::span(found->second.second))};
  }

  std::vector<std::string> names() const override {
    std::vector<std::string> all;
    all.reserve(tensors_.size());
    for (const auto& entry : tensors_) all.push_back(entry.first);
    return all;
  }

 private:
  std::map<std::string, std::pair<Dims, std::vector<float>>, std::less<>> tensors_;
};

}  // namespace sixfold
