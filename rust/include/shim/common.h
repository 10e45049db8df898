#pragma once

#include <cstddef>
#include <string_view>

// What the shim's entries share. None of them throws or unwinds: one that can fail returns false or null, and
// gives the reason to its `error` sink.
extern "C" {
// Borrowed for the length of a call.
struct ShimText {
  const char* data;
  size_t size;
};

// Receives bytes, which are valid until `append` returns.
struct ShimSink {
  void* target;
  void (*append)(void* target, const char* data, size_t size) noexcept;
};
}

inline ShimText shim_text(std::string_view text) { return {text.data(), text.size()}; }

// Appends to a std::string, or to a std::vector of the numbers that the entry writes.
template <class Container>
ShimSink shim_sink(Container& out) {
  return {&out, [](void* target, const char* data, size_t size) noexcept {
            auto& items = *static_cast<Container*>(target);
            const auto* first = reinterpret_cast<const typename Container::value_type*>(data);
            items.insert(items.end(), first, first + size / sizeof(*first));
          }};
}
