#include "backends/qnn/lower/cost.h"

namespace sixfold::qnn {
namespace {

constexpr uint32_t detailed_profile = 2;
constexpr uint32_t read_event = 2011, fill_event = 2012, spill_event = 2013, write_event = 2016;
constexpr uint32_t uncosted_ops_event = 2017, microseconds_event = 2019;

void add_events(const abi::Functions& api, std::span<const uint64_t> ids, Cost& cost) {
  for (const uint64_t id : ids) {
    abi::Event event{};
    check("read its cost model", api.profile_get_event_data(id, &event));
    switch (event.type) {
      case microseconds_event: cost.us += event.value; break;
      case uncosted_ops_event: cost.uncosted_ops += event.value; break;
      case spill_event: cost.spill_bytes += event.value; [[fallthrough]];
      case fill_event:
      case read_event:
      case write_event: cost.ddr_bytes += event.value; break;
      default: break;
    }
    const uint64_t* children = nullptr;
    uint32_t count = 0;
    check("read its cost model", api.profile_get_sub_events(id, &children, &count));
    add_events(api, {children, count}, cost);
  }
}

}  // namespace

Cost finalise(const Device& device, abi::Handle graph, std::string_view name) {
  const abi::Functions& api = device.api();
  abi::Handle raw = nullptr;
  check("create a profile", api.profile_create(device.backend(), detailed_profile, &raw));
  const Owned profile(raw, api.profile_free);
  check(cat("compile the graph ", name), api.graph_finalize(graph, profile.get(), /*signal=*/nullptr));
  const uint64_t* ids = nullptr;
  uint32_t count = 0;
  check("read its cost model", api.profile_get_events(profile.get(), &ids, &count));
  Cost cost;
  add_events(api, {ids, count}, cost);
  return cost;
}

}  // namespace sixfold::qnn
