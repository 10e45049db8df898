#include "backend/port_buffers.h"

#include <algorithm>
#include <set>

#include "bundle/bundle.h"
#include "graph/ports.h"

namespace sixfold {
namespace {

bool holds_indices(const std::string& name) {
  return name == port::last_row || name.starts_with(port::window_rows);
}

}  // namespace

PortBuffers::PortBuffers(const StaticInterface& interface, std::span<const StaticVariant> variants,
                         GraphHost& host, std::span<const std::string> session_ports) {
  for (const StaticVariant& variant : variants) list_ports(interface, variant);
  check_state_encodings(session_ports);
  for (const StaticVariant& variant : variants)
    for (const auto& [name, elements] : interface.port_elements(variant.shape)) {
      const std::optional<Encoding> unread = holds_indices(name) ? std::nullopt : std::optional(Encoding{});
      PortUse& use = uses_.emplace(name, PortUse{unread}).first->second;
      use.bytes = std::max(use.bytes, Port{name, elements, use.encoding}.bytes());
    }
  std::vector<std::string> names;
  std::vector<int64_t> sizes;
  for (const auto& [name, use] : uses_) {
    if (std::ranges::count(session_ports, name) > 0) continue;
    names.push_back(name);
    sizes.push_back(use.bytes);
  }
  memory_ = host.allocate(sizes);
  for (size_t i = 0; i < names.size(); ++i) buffers_[names[i]] = memory_.pieces[i];
}

void PortBuffers::fail(const std::string& problem) {
  throw Error(Code::bad_bundle, {.cause = cat("the bundle's graphs do not match its manifest: ", problem),
                                 .remedy = std::string(Bundle::damage_remedy)});
}

// A port that the interface does not name must carry a value from one shard to another.
void PortBuffers::list_ports(const StaticInterface& interface, const StaticVariant& variant) {
  std::map<std::string, int64_t> sizes = interface.port_elements(variant.shape);
  std::set<std::string> unmatched;
  for (size_t shard = 0; shard < variant.shards.size(); ++shard)
    for (const Port& port : variant.shards[shard]->ports()) {
      const auto [size, is_new] = sizes.emplace(port.name, port.elements);
      if (size->second != port.elements)
        fail(cat(quote(port.name), " has ", port.elements, " elements, and should have ", size->second));
      PortUse& use = uses_.emplace(port.name, PortUse{port.encoding, 0, shard}).first->second;
      if (holds_indices(port.name) == port.encoding.has_value() || use.encoding != port.encoding)
        fail(cat(quote(port.name), " has the wrong encoding"));
      use.bytes = std::max(use.bytes, port.bytes());
      if (is_new) {
        unmatched.insert(port.name);
      } else {
        unmatched.erase(port.name);
      }
    }
  if (!unmatched.empty()) fail(cat("nothing fills or reads ", quote(*unmatched.begin())));
}

// A session copies new rows as they are.
void PortBuffers::check_state_encodings(std::span<const std::string> session_ports) const {
  for (size_t i = 0; i + 1 < session_ports.size(); i += 2) {
    const auto kept = uses_.find(session_ports[i]), fresh = uses_.find(session_ports[i + 1]);
    if (fresh == uses_.end()) fail(cat("none gives ", quote(session_ports[i + 1])));
    if (kept != uses_.end() && kept->second.encoding != fresh->second.encoding)
      fail(cat(quote(kept->first), " and ", quote(fresh->first), " differ in their encodings"));
  }
}

}  // namespace sixfold
