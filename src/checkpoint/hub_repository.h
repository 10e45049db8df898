#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "base/json_field.h"
#include "checkpoint/hub_cache.h"

namespace sixfold {

inline constexpr size_t commit_digits = 40;

bool is_hex(std::string_view text, size_t digits);

struct HubFile {
  uint64_t size = 0;
  std::string git_id;
  std::string sha256;  // Only for a large file, which Git holds a pointer to.
  std::string xet_hash;

  const std::string& blob_name() const { return sha256.empty() ? git_id : sha256; }
  // The hub masks the hashes of a gated model from those who have no access.
  bool has_hash() const { return is_hex(blob_name(), sha256.empty() ? commit_digits : 64); }
};

using Listing = std::map<std::string, HubFile, std::less<>>;  // All of a commit's files, by path.

// One model's folder in the cache, laid out as huggingface_hub does it:
//   blobs/<hash>                a file's contents, there only once they are whole
//   snapshots/<commit>/<path>   links to the blobs
//   refs/<revision>             a commit
//   trees/<commit>.json         its listing
//   .no_exist/<commit>/<path>   marks a file that the commit lacks
class HubRepository {
 public:
  explicit HubRepository(std::string_view id);

  const Path& folder() const { return folder_; }
  const Path& locks_folder() const { return locks_; }
  Path snapshot(const std::string& commit) const { return folder_ / "snapshots" / commit; }
  Path blob(const HubFile& file) const { return folder_ / "blobs" / file.blob_name(); }

  std::optional<std::string> find_commit(const std::string& revision) const;
  void store_commit(const std::string& revision, const std::string& commit) const;
  std::optional<Listing> find_listing(const std::string& commit) const;
  void store_listing(const std::string& commit, const Listing& listing) const;
  bool is_marked_absent(const std::string& commit, std::string_view name) const;

  // Hold this while writing or linking the blob.
  FileLock lock(const HubFile& file, const Observer& observer, std::string_view waiting) const;
  void link(const std::string& commit, const std::string& name, const HubFile& file) const;

 private:
  Path folder_;
  Path locks_;
};

}  // namespace sixfold
