#include "checkpoint/hub_snapshot.h"

#include "checkpoint/hub_download.h"

namespace sixfold {

HubSnapshot::HubSnapshot(HubModel model, bool refresh, const Observer& observer)
    : model_(std::move(model)), observer_(observer), repository_(model_.id) {
  if (!refresh || hub_is_offline()) commit_ = repository_.find_commit(model_.revision).value_or("");
  if (!commit_.empty()) listing_ = repository_.find_listing(commit_);
}

void HubSnapshot::ask_hub(bool brief) {
  const HubClient client(model_, observer_, brief);
  if (commit_.empty()) commit_ = client.find_commit();
  listing_ = repository_.find_listing(commit_);
  if (!listing_) listing_ = client.list_files(commit_);
}

std::vector<std::string> HubSnapshot::list() {
  if (!listing_ && !hub_is_offline()) {
    const bool can_do_without = !list_cached().empty();
    try {
      ask_hub(/*brief=*/can_do_without);
    } catch (const Error& error) {
      if (!can_do_without || error.code() == Code::cancelled) throw;
    }
  }
  if (!listing_) return list_cached();
  std::vector<std::string> paths;
  for (const auto& [path, file] : *listing_) paths.push_back(path);
  return paths;
}

std::vector<std::string> HubSnapshot::list_cached() const {
  std::vector<std::string> paths;
  if (commit_.empty()) return paths;
  std::error_code absent;
  for (const auto& entry : fs::recursive_directory_iterator(folder(), absent))
    if (entry.is_regular_file(absent))
      paths.push_back(entry.path().lexically_relative(folder()).generic_string());
  return paths;
}

bool HubSnapshot::has_contents(const std::string& path) const {
  if (!listing_ || !listing_->contains(path)) return false;
  const HubFile& file = listing_->at(path);
  return file.has_hash() && fs::exists(repository_.blob(file));
}

void HubSnapshot::fetch(const std::string& path) const {
  if (!is_safe_relative_path(path))
    throw Error(Code::network,
                {.cause = cat("the hub lists a file outside its folder for ", model_.id, ", ", quote(path)),
                 .remedy = "check HF_ENDPOINT, or tell the model's publisher"});
  if (fs::exists(folder() / path)) return;
  // An earlier commit may have brought the same contents, which then need only a link.
  if (!listing_ || (hub_is_offline() && !has_contents(path)))
    fail_offline(cat(quote(path), " of ", model_.id, "@", model_.revision, " is not in the cache at ",
                     hub_cache_folder()));
  download_file(HubClient(model_, observer_), repository_, commit_, path, listing_->at(path), observer_);
}

void HubSnapshot::keep() const {
  if (listing_ && !repository_.find_listing(commit_)) repository_.store_listing(commit_, *listing_);
  repository_.store_commit(model_.revision, commit_);
}

}  // namespace sixfold
