#pragma once

#include <optional>
#include <string>
#include <vector>

#include "checkpoint/hub_repository.h"

namespace sixfold {

// One commit of any repository, whose files come into the cache as they are asked for. It uses the network
// only for what the cache lacks.
class HubSnapshot {
 public:
  // `refresh` takes the revision's latest commit rather than the cached one.
  HubSnapshot(HubModel model, bool refresh, const Observer& observer);

  // The paths of all its files. Where another program cached some and the hub cannot be asked, those.
  std::vector<std::string> list();
  // Those that are in the cache now.
  std::vector<std::string> list_cached() const;

  Path folder() const { return repository_.snapshot(commit_); }
  void fetch(const std::string& path) const;  // One from list(). It refuses any that leaves the folder.
  // Makes this the revision's commit. Until then, an interrupted update leaves the earlier one in use.
  void keep() const;

 private:
  bool has_contents(const std::string& path) const;
  void ask_hub(bool brief);

  HubModel model_;
  const Observer& observer_;
  HubRepository repository_;
  std::string commit_;  // Empty until it is known.
  std::optional<Listing> listing_;
};

}  // namespace sixfold
