// Calls the hub functions once and prints the outcome as JSON:
//   hub_probe fetch MODEL [no-weights] [refresh] [refuse] [cancel] | list | remove ID

#include <csignal>
#include <iostream>
#include <set>

#include "checkpoint/hub.h"

namespace sixfold {
namespace {

Json fetch(std::string_view model, const std::set<std::string>& flags, const Observer& observer) {
  FetchOptions options{.weights = !flags.contains("no-weights"), .refresh = flags.contains("refresh")};
  if (flags.contains("refuse"))
    options.vet_config = [](const JsonField& config) { config["model_type"].fail("is refused"); };
  return fetch_model(model, options, observer).string();
}

Json list() {
  Json models = Json::object();
  for (const CachedModel& model : list_cached_models())
    models.set(model.id, Json::object({{"bytes", model.bytes}, {"partial", model.partial}}));
  return models;
}

Json run(const std::vector<std::string>& arguments) {
  const std::set flags(arguments.begin(), arguments.end());
  Json report = Json::object();
  Json progress = Json::object();
  Json::Array notices;
  const Observer observer{.on_progress =
                              [&](const Progress& now) {
                                if (progress.find(now.activity) == nullptr) std::cerr << now.activity << '\n';
                                progress.set(now.activity, Json::Array{now.done, now.total});
                                return !flags.contains("cancel") || now.done < 100'000;
                              },
                          .on_notice = [&](std::string_view line) { notices.emplace_back(line); }};
  try {
    if (arguments.at(0) == "fetch") report.set("folder", fetch(arguments.at(1), flags, observer));
    if (arguments[0] == "list") report.set("models", list());
    if (arguments[0] == "remove")
      if (const auto bytes = remove_cached_model(arguments.at(1), observer)) report.set("freed", *bytes);
  } catch (const Error& error) {
    report.set("code", static_cast<int>(error.code()));
    report.set("error", error.what());
  }
  report.set("progress", progress);
  report.set("notices", notices);
  return report;
}

}  // namespace
}  // namespace sixfold

int main(int argc, char** argv) {
  std::signal(SIGXFSZ, SIG_IGN);  // A limit on the size of files then acts as a full disk.
  std::cout << sixfold::run({argv + 1, argv + argc}).dump() << '\n';
}
