#pragma once

// The memory behind the inputs and outputs of a stage's graphs of fixed shape.

#include <map>
#include <span>
#include <string>

#include "backend/static_stage.h"

namespace sixfold {

// What the graphs of a stage say of one of their ports.
struct PortUse {
  std::optional<Encoding> encoding;
  int64_t bytes = 0;  // At its largest.
  size_t shard = 0;   // The first that has it.
};
using PortUses = std::map<std::string, PortUse>;

// A port's elements, which the host sees as floats.
struct PortNumbers {
  Encoding encoding;
  std::span<std::byte> bytes;

  std::span<std::byte> part(int64_t first, int64_t count) const {
    return bytes.subspan(first * encoding.element_bytes(), count * encoding.element_bytes());
  }
  void read(int64_t first, std::span<float> values) const {
    encoding.decode(part(first, std::ssize(values)), values);
  }
  void write(int64_t first, std::span<const float> values) const {
    encoding.encode(values, part(first, std::ssize(values)));
  }
  void fill(int64_t first, int64_t end, float value) const { encoding.fill(part(first, end - first), value); }
};

// Ports of one name share a buffer. There is one for all that the interface names, whether or not a graph
// reads it.
class PortBuffers {
 public:
  // `session_ports` get no buffer. They come in pairs: a state's port, and that for its new rows; a memory's
  // is last, and alone. Throws Code::bad_bundle if the ports are not those that the interface implies.
  PortBuffers(const StaticInterface& interface, std::span<const StaticVariant> variants, GraphHost& host,
              std::span<const std::string> session_ports = {});

  const PortUses& uses() const { return uses_; }
  const std::map<std::string, std::span<std::byte>>& all() const { return buffers_; }
  std::span<std::byte> bytes(const std::string& name) const { return buffers_.at(name); }
  PortNumbers numbers(const std::string& name) const {
    return {uses_.at(name).encoding.value_or(Encoding{}), bytes(name)};
  }

  [[noreturn]] static void fail(const std::string& problem);  // Of the bundle's graphs.

 private:
  void list_ports(const StaticInterface& interface, const StaticVariant& variant);
  void check_state_encodings(std::span<const std::string> session_ports) const;

  PortUses uses_;
  Buffers memory_;
  std::map<std::string, std::span<std::byte>> buffers_;
};

}  // namespace sixfold
