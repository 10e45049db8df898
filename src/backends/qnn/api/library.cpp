#include "backends/qnn/api/library.h"

#include <dlfcn.h>

#include <algorithm>
#include <cstdio>
#include <deque>
#include <map>
#include <mutex>
#include <span>
#include <vector>

#include "base/paths.h"

namespace sixfold::qnn {
namespace {

constexpr std::string_view setup_remedy =
    "run 'sixfold setup' to fetch a matching set, or point --qnn-dir at the libraries of QAIRT 2.47 or later";

template <class Provider>
std::span<const Provider* const> list_providers(const Path& file, const char* symbol) {
  void* library = ::dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* entry = library != nullptr ? ::dlsym(library, symbol) : nullptr;
  if (entry == nullptr)
    throw Error(Code::qnn_missing, {.cause = cat("cannot load Qualcomm's library ", file, ": ", ::dlerror()),
                                    .remedy = std::string(setup_remedy)});
  const Provider** providers = nullptr;
  uint32_t count = 0;
  check("list its interfaces",
        reinterpret_cast<abi::Status (*)(const Provider***, uint32_t*)>(entry)(&providers, &count));
  if (count == 0)
    throw Error(Code::qnn_missing,
                {.cause = cat(file, " offers no interface"), .remedy = std::string(setup_remedy)});
  return {providers, count};
}

const abi::Provider* find_htp_provider(const Path& file) {
  const auto providers = list_providers<abi::Provider>(file, "QnnInterface_getProviders");
  for (const abi::Provider* provider : providers)
    if (provider->backend_id == abi::htp_backend_id && provider->api.major == abi::api_major &&
        provider->api.minor >= abi::oldest_api_minor)
      return provider;
  throw Error(Code::qnn_missing,
              {.cause = cat(file, " is back end ", providers[0]->backend_id, " with QNN API ",
                            providers[0]->api.major, ".", providers[0]->api.minor,
                            ", and Sixfold needs HTP (", abi::htp_backend_id, ") with ", abi::api_major, ".",
                            abi::oldest_api_minor, " or a later ", abi::api_major, ".x"),
               .remedy = std::string(setup_remedy)});
}

// The callback has no pointer of ours, and QNN may call it from its own threads.
class RecentErrors {
 public:
  void add(std::string line) {
    const std::scoped_lock lock(mutex_);
    if (lines_.size() == 4) lines_.pop_front();
    lines_.push_back(std::move(line));
  }

  std::string take() {
    const std::scoped_lock lock(mutex_);
    return join(std::exchange(lines_, {}), " | ");
  }

 private:
  std::mutex mutex_;
  std::deque<std::string> lines_;
};

RecentErrors& recent_errors() {
  static auto* errors = new RecentErrors;  // QNN logs from its exit handlers too.
  return *errors;
}

struct Meaning {
  uint32_t first;
  uint32_t last;
  std::string_view text;
  std::string_view remedy;
};

constexpr std::string_view report_remedy = "run it again with SIXFOLD_QNN_LOG=3, and report the output to us";
constexpr Meaning meanings[] = {
    {1000, 1000, "not supported", "check that the bundle was compiled for this device ('sixfold inspect')"},
    {1002, 1002, "memory could not be allocated, or the graph could not be prepared",
     "free memory, or choose a smaller --ctx or model"},
    {1007, 1007, "the NPU restarted", "load the model again"},
    {1011, 1011, "the NPU met a fatal error", "restart the program, or the device if it happens again"},
    {5000, 5000, "an invalid argument, often a binary newer than the runtime",
     "use the QAIRT version that compiled the bundle"},
    {5004, 5004, "the binary is newer than the runtime", "use the QAIRT version that compiled the bundle"},
    {5005, 5005, "the binary is for another chip, or needs more VTCM",
     "compile the model again with this chip as --target"},
    {5001, 5999, "a context error", report_remedy},
    {3000, 3999, "an op was rejected", report_remedy},
    {6000, 6999, "a graph error", report_remedy},
    {7000, 7999, "a tensor error", report_remedy},
    {8000, 8999, "a shared-memory error", report_remedy},
    {14000, 14999,
     "the device could not be opened: an SoC that this QAIRT does not know, or a missing Skel library",
     "check --target; on a device, check that ADSP_LIBRARY_PATH names the folder of libQnnHtpV*Skel.so"},
    {0, 0xFFFF, "a code that we have no account of", report_remedy},
};

}  // namespace

Library::Library(const Path& folder)
    : provider_(find_htp_provider(folder / "libQnnHtp.so")),
      system_(list_providers<abi::SystemProvider>(folder / "libQnnSystem.so",
                                                  "QnnSystemInterface_getProviders")[0]) {
  const char* build_id = nullptr;
  check("give its version", api().backend_get_build_id(&build_id));
  version_ = version_of_build(build_id);
}

const Library& Library::load(const Path& folder) {
  static std::mutex mutex;
  static auto* loaded = new std::map<Path, Library>;
  const std::scoped_lock lock(mutex);
  const Path key = fs::canonical(folder);
  auto found = loaded->find(key);
  if (found == loaded->end()) found = loaded->emplace(key, Library(key)).first;
  return found->second;
}

std::string version_of_build(std::string_view build_id) {
  if (build_id.starts_with('v')) build_id.remove_prefix(1);
  int dots = 0;
  const auto* end = std::ranges::find_if(build_id, [&](char letter) { return letter == '.' && ++dots == 3; });
  return {build_id.begin(), end};
}

uint32_t log_level() {
  const std::string level = environment("SIXFOLD_QNN_LOG").value_or("");
  return level.size() == 1 && level[0] >= '1' && level[0] <= '5' ? level[0] - '0' : 1;
}

void log_message(const char* format, uint32_t level, uint64_t /*time*/, va_list arguments) {
  std::array<char, 512> buffer{};
  std::vsnprintf(buffer.data(), buffer.size(), format, arguments);
  std::string line(buffer.data());
  line.erase(line.find_last_not_of(" \n") + 1);
  if (environment("SIXFOLD_QNN_LOG")) std::fprintf(stderr, "QNN: %s\n", line.c_str());
  if (level == 1 && line.find("GraphHtpSettings option") == std::string::npos)
    recent_errors().add(std::move(line));
}

void fail(std::string_view action, abi::Status status) {
  const uint32_t code = status & 0xFFFF;
  const Meaning& meaning =
      *std::ranges::find_if(meanings, [&](const Meaning& m) { return m.first <= code && code <= m.last; });
  const std::string log = recent_errors().take();
  throw Error(Code::device, {.cause = cat("QNN could not ", action, ": code ", code, " (", meaning.text, ")",
                                          log.empty() ? "" : ". It logged: ", log),
                             .remedy = std::string(meaning.remedy)});
}

}  // namespace sixfold::qnn
