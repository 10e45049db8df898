#include "compiler/collection.h"

#include <algorithm>
#include <optional>

#include "bundle/layout.h"
#include "compiler/child.h"
#include "compiler/model_card.h"
#include "compiler/output_folder.h"
#include "text/text_files.h"

namespace sixfold {
namespace {

constexpr uint64_t licence_limit_bytes = 10'000'000;

struct Job {
  CompileOptions options;
  std::string folder;
  std::string target;
  int64_t vtcm_mb = 0;
};

// Only Qualcomm's compiler knows a chip's on-chip memory, and the arch of a bare id.
Job job_for(const CheckpointLocation& checkpoint, const CompileOptions& options, const Observer& observer) {
  check_before_calibrating(checkpoint, options, observer);
  if (options.device != Device::npu && options.device != Device::cpu)
    throw Error(
        Code::invalid_argument,
        {.cause = cat("a folder of bundles to share has none for --device ", name_of(options.device)),
         .remedy = "leave --device out; with --no-weight-sharing, the emulator runs an NPU's bundle"});
  if (options.device == Device::cpu) return {options, std::string(cpu_folder), std::string(cpu_folder)};
  const qnn::Target target = qnn_target(options);
  const Json chip = check_soc_in_child(target, observer);
  return {options, arch_name(static_cast<uint32_t>(chip["arch"].as_integer())), target.soc.name,
          chip["vtcm_mb"].as_integer()};
}

// A binary runs on any chip of its arch that has as much on-chip memory, so the smaller chip serves both.
std::vector<Job> plan_jobs(const CheckpointLocation& checkpoint, std::span<const CompileOptions> targets,
                           const Observer& observer) {
  std::vector<Job> jobs;
  for (const CompileOptions& options : targets) {
    Job job = job_for(checkpoint, options, observer);
    const auto earlier = std::ranges::find(jobs, job.folder, &Job::folder);
    if (earlier == jobs.end()) {
      jobs.push_back(std::move(job));
      continue;
    }
    if (job.vtcm_mb < earlier->vtcm_mb) std::swap(job, *earlier);
    if (job.target != earlier->target)
      observer.notice(cat(earlier->target, " and ", job.target, " are both ", job.folder,
                          ", so one bundle serves both. It is compiled for ", earlier->target,
                          job.vtcm_mb == earlier->vtcm_mb ? "." : ", which has less on-chip memory."));
  }
  return jobs;
}

bool has_damaged_manifest(const Path& folder) {
  try {
    return is_bundle(folder) && !read_manifest(folder / manifest_name)["model"]["name"].present();
  } catch (const Error&) {
    return true;
  }
}

void require_room(const Path& output, std::span<const Job> jobs, const CheckpointLocation& checkpoint) {
  if (!fs::exists(output)) return;
  const auto refuse = [&](const std::string& reason) {
    throw Error(Code::io,
                {.cause = cat("will not write bundles into ", output, ": ", reason),
                 .remedy = "give -o a new or empty folder, or one that holds this model's bundles"});
  };
  if (!fs::is_directory(output)) refuse("it is a file");
  if (has_manifest(output)) refuse("it is a bundle itself");
  if (fs::exists(output / "tokenizer.json")) refuse("it holds a checkpoint");
  for (const Job& job : jobs) require_replaceable(output / job.folder);
  std::optional<std::string> fingerprint;
  for (const std::string& folder : target_folders(output)) {
    const bool is_replaced = std::ranges::count(jobs, folder, &Job::folder) > 0;
    // Compiling again is the remedy for a damaged bundle.
    if (is_replaced && has_damaged_manifest(output / folder)) continue;
    if (!is_bundle(output / folder)) refuse(cat(folder, " holds a QHexRT bundle"));
    const JsonField other = read_manifest(output / folder / manifest_name)["model"];
    if (other["name"].string() != checkpoint.name)
      refuse(cat(folder, " holds ", quote(other["name"].string()), ", not ", quote(checkpoint.name)));
    if (is_replaced || !other["fingerprint"].present()) continue;
    if (!fingerprint) fingerprint = fingerprint_of(checkpoint);
    if (other["fingerprint"].string() != *fingerprint)
      refuse(cat(folder, " holds other weights of that name, and --target does not replace it"));
  }
}

// Returns whether the collection has one.
bool copy_licence(const Path& checkpoint, const Path& output) {
  for (const auto& entry : fs::directory_iterator(checkpoint)) {
    const Path copy = output / entry.path().filename();
    if (entry.is_regular_file() && is_licence_file(copy.filename().string()) && !fs::exists(copy))
      write_file_atomically(copy, read_file(entry.path(), licence_limit_bytes));
  }
  return std::ranges::any_of(fs::directory_iterator(output), [](const fs::directory_entry& entry) {
    return is_licence_file(entry.path().filename().string());
  });
}

}  // namespace

std::vector<std::string> split_targets(std::string_view list) {
  if (list.empty()) return {""};
  std::vector<std::string> targets;
  for (size_t start = 0; start <= list.size();) {
    const std::string_view item = list.substr(start, list.find(',', start) - start);
    const size_t first = item.find_first_not_of(' ');
    if (first == std::string_view::npos)
      throw Error(Code::invalid_argument,
                  {.cause = cat("--target ", quote(list), " has an empty name"),
                   .remedy = "write the names with commas and no spaces between them: sm8850,x-elite"});
    targets.push_back(to_lower(item.substr(first, item.find_last_not_of(' ') + 1 - first)));
    start += item.size() + 1;
  }
  return targets;
}

void compile_collection(const CheckpointLocation& checkpoint, std::span<const CompileOptions> targets,
                        const Path& output, const Observer& observer) {
  const std::vector<Job> jobs = plan_jobs(checkpoint, targets, observer);
  require_room(output, jobs, checkpoint);
  std::vector<std::string> done;
  bool has_licence = false, has_our_card = false;
  for (const Job& job : jobs) {
    observer.notice(cat("Compiling for ", job.target, " into ", output / job.folder));
    try {
      compile_bundle(checkpoint, job.options, output / job.folder, observer);
    } catch (const Error& error) {
      if (done.empty()) throw;
      throw Error(error.code(), {.cause = cat("for ", job.target, ", ", error.cause()),
                                 .remedy = cat(error.remedy(), ". The bundles for ", join(done),
                                               " are finished, so --target may leave them out")});
    }
    done.push_back(job.target);
    has_licence = copy_licence(checkpoint.folder, output);
    const auto awaits_repair = [&](const Job& other) { return has_damaged_manifest(output / other.folder); };
    if (std::ranges::none_of(jobs, awaits_repair)) has_our_card = write_model_card(checkpoint, output);
  }
  if (!has_our_card) observer.notice(cat("Kept ", output / model_card_name, ", which is your own."));
  if (!has_licence)
    observer.notice(
        cat(checkpoint.name, " has no licence file. Check its terms before you share the bundles."));
}

}  // namespace sixfold
