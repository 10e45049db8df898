#include "deploy/deploy.h"

#include <algorithm>

#include "backends/qnn/api/install.h"
#include "backends/qnn/device/fit.h"
#include "base/paths.h"
#include "deploy/sync.h"

namespace sixfold::deploy {
namespace {

struct Machine {
  Platform platform;
  std::string chip;    // As the system names it, or empty.
  std::string folder;  // Absolute.
};

Machine examine(const Remote& remote, std::string folder) {
  const std::vector<std::string> said = remote.ask(
      "say $(uname -sm); say $(getprop ro.build.version.sdk 2>/dev/null); say $(getprop ro.soc.model "
      "2>/dev/null); "
      "say $(cat /sys/devices/soc0/machine 2>/dev/null); say \"$HOME\"; say $(command -v sha256sum)",
      "ask about the system");
  const std::string& system = said.at(0);
  const bool is_android = !said.at(1).empty(), is_arm64 = system == "Linux aarch64";
  if ((!is_arm64 && (is_android || system != "Linux x86_64")) || said.at(5).empty())
    throw Error(Code::unsupported, {.cause = cat(remote.name(), " runs ", is_android ? "Android on " : "",
                                                 quote(system), said[5].empty() ? ", with no sha256sum" : ""),
                                    .remedy = "deploy to Android on arm64, or to Linux with coreutils or "
                                              "BusyBox; on Windows, unpack the package there"});
  if (folder.empty()) folder = is_android ? "/data/local/tmp/sixfold" : "sixfold";
  if (folder == "~" || folder.starts_with("~/")) folder.replace(0, 1, ".");
  if (!folder.starts_with('/')) folder = cat(said.at(4), "/", folder);
  return {is_android ? Platform::android_arm64
          : is_arm64 ? Platform::linux_arm64
                     : Platform::linux_x64,
          said[said[2].empty() ? 3 : 2], Path(folder).lexically_normal().generic_string()};
}

Files tools_in(const Path& root) {
  Files files;
  std::error_code absent;
  for (const char* name : {"bin/sixfold", "bin/sixfold-compiler", "bin/qhx_generate", "lib/libsixfold.so.1",
                           "lib/libsixfold.so"})
    if (fs::is_regular_file(root / name, absent)) files[name] = root / name;
  if (files.contains("lib/libsixfold.so.1")) files.erase("lib/libsixfold.so");  // Android's has no version.
  return files.size() == 4 ? files : Files();
}

Files find_tools(const Path& given, Platform platform) {
  const std::string package = cat("sixfold-" SIXFOLD_VERSION "-", name_of(platform));
  const Path own = own_folder().parent_path(), beside = own.parent_path();
  const std::string_view preset = platform == Platform::android_arm64 ? "android" : name_of(platform);
  std::vector<Path> places = {given, given / package};
  if (given.empty()) places = {beside / package, beside / preset, package};
  if (given.empty() && platform == this_platform()) places = {own};
  for (const Path& place : places) {
    Files files = tools_in(place);
    if (files.empty()) continue;
    const Platform built_for = platform_of_binary(files.at("bin/sixfold")).value_or(platform);
    if (built_for == platform) return files;
    throw Error(Code::invalid_argument, {.cause = cat("the tools in ", place, " are for ", name_of(built_for),
                                                      ", and the device is ", name_of(platform)),
                                         .remedy = cat("give --tools the folder of ", package)});
  }
  throw Error(
      Code::not_found,
      {.cause = cat("Sixfold's tools for ", name_of(platform), " are not ",
                    given.empty() ? "beside this program" : cat("in ", given)),
       .remedy = cat("unpack the package ", package,
                     " and give its folder to --tools; or in a checkout, run 'scripts/build ", preset, "'")});
}

// For arch 0, those of every one.
Files libraries_for(const qnn::Installation& installed, uint32_t arch) {
  Files files;
  for (const auto& [name, sha256] : installed.sha256)
    if (arch == 0 || qnn::arch_of_file(name).value_or(arch) == arch)
      files["qnn/" + name] = installed.root / name;
  return files;
}

Files files_of(const Bundle& bundle, const std::string& folder) {
  Files files;
  for (const auto& entry : fs::recursive_directory_iterator(bundle.folder())) {
    const std::string name = entry.path().lexically_relative(bundle.folder()).generic_string();
    const bool is_listed = name == manifest_name || bundle.manifest()["files"][name].present();
    if (entry.is_regular_file() && (bundle.qhexrt() != nullptr ? !name.starts_with('.') : is_listed))
      files[cat(folder, "/", name)] = entry.path();
  }
  return files;
}

std::string name_of_bundle(const Bundle& bundle) {
  std::string name = bundle.manifest()["model"]["name"].string();
  name.erase(0, name.find_last_of("/:") + 1);
  std::ranges::replace_if(name, [](unsigned char letter) { return letter < ' ' || letter == '\\'; }, '_');
  return is_safe_relative_path(name) ? name : "model";
}

// They do not matter to one who asked for the CPU, so they become notes.
Json without_npu_faults(const JsonField& doctor) {
  Json::Array checks;
  int64_t faults = 0;
  for (const JsonField& check : doctor["checks"].items()) {
    checks.push_back(check.value());
    if (check["status"].string() != "fault") continue;
    if (check["check"].string() == "cache" || check["check"].string() == "bundle")
      ++faults;
    else
      checks.back().set("status", "note");
  }
  Json report = doctor.value();
  report.set("checks", std::move(checks));
  report.set("faults", faults);
  return report;
}

class Deployment {
 public:
  Deployment(const Request& request, const Observer& observer)
      : observer_(observer),
        remote_(request.ssh.empty() ? connect_adb(request.serial, observer)
                                    : connect_ssh(request.ssh, observer)),
        machine_(examine(*remote_, request.folder)),
        tools_(find_tools(request.tools, machine_.platform)),
        libraries_(qnn::Installation::find(machine_.platform)),
        is_for_cpu_(request.target == "cpu") {
    const auto socs = qnn::known_socs();
    const bool is_known = std::ranges::count(socs, to_lower(machine_.chip), &qnn::Soc::name) > 0;
    if (!is_for_cpu_ && is_known) soc_ = qnn::find_soc(machine_.chip);
    if (!is_for_cpu_ && !request.target.empty()) choose(qnn::find_soc(request.target));
    if (!libraries_ && !is_for_cpu_ && is_arm(machine_.platform))
      throw Error(
          Code::qnn_missing,
          {.cause = cat("Qualcomm's libraries for ", name_of(machine_.platform), " are not installed here"),
           .remedy = cat("run 'sixfold setup --platform ", name_of(machine_.platform),
                         "'; or, to do without the NPU, add --target cpu")});
  }

  void stage_tools() {
    remote_->ask("mkdir -p " + shell_word(machine_.folder), cat("make ", machine_.folder));
    copy("tools", tools_);
    if (is_for_cpu_) return;
    const uint32_t arch = soc_ ? soc_->arch : 0;
    if (libraries_ && is_arm(machine_.platform) && arch != 0 &&
        !libraries_->sha256.contains("lib/" + qnn::skel_name(arch)))
      throw Error(Code::qnn_missing,
                  {.cause = cat("QAIRT ", libraries_->qairt_version,
                                " as installed here has no Skel for Hexagon v", arch),
                   .remedy = cat("install a release that has, with 'sixfold setup --platform ",
                                 name_of(machine_.platform), "'")});
    if (libraries_) copy("libraries", libraries_for(*libraries_, arch));
    if (arch == 0) ask_for_chip();
  }

  void stage(const Bundle& bundle) {
    const int64_t arch = bundle.manifest()["arch"].integer_or(0);
    if (arch != 0 && (!soc_ || soc_->arch != arch))
      throw Error(Code::incompatible_bundle,
                  {.cause = cat(bundle.folder(), " is for Hexagon v", arch, ", and ", remote_->name(),
                                " is to run on ", soc_ ? cat("v", soc_->arch) : "its CPU"),
                   .remedy = cat("name the model's checkpoint, or compile it with --target ",
                                 soc_ ? soc_->name : "cpu")});
    const std::string qairt = bundle.manifest()["qairt_version"].string_or("");
    if (arch != 0 && libraries_ && qnn::is_later_release(qairt, libraries_->qairt_version))
      throw Error(Code::incompatible_bundle,
                  {.cause = cat("the bundle was compiled with QAIRT ", qairt, ", and the libraries for ",
                                name_of(machine_.platform), " are of ", libraries_->qairt_version),
                   .remedy = cat("install newer ones for the device; or run 'sixfold setup --qairt ",
                                 libraries_->qairt_version, "' here, and compile again")});
    bundle.check_contents(observer_);
    const std::string name = name_of_bundle(bundle);
    bundle_ = "bundles/" + name;
    copy("bundle " + name, files_of(bundle, bundle_));
  }

  Json check() const {
    const JsonField doctor = run_there("doctor" + (bundle_.empty() ? "" : " " + shell_word(bundle_)));
    const std::string program = shell_word(machine_.folder + "/bin/sixfold");
    const std::string bundle = cat(machine_.folder, "/", bundle_);
    return Json::object({{"device", remote_->name()},
                         {"platform", name_of(machine_.platform)},
                         {"target", soc_ ? soc_->name : "cpu"},
                         {"folder", machine_.folder},
                         {"bundle", bundle_.empty() ? Json() : Json(bundle)},
                         {"command", bundle_.empty() ? program : cat(program, " run ", shell_word(bundle))},
                         {"copied_files", tally_.copied},
                         {"copied_bytes", tally_.copied_bytes},
                         {"unchanged_files", tally_.unchanged},
                         {"removed_files", tally_.removed},
                         {"doctor", is_for_cpu_ ? without_npu_faults(doctor) : doctor.value()}});
  }

  const std::optional<qnn::Soc>& soc() const { return soc_; }

 private:
  void copy(const std::string& group, const Files& files) {
    sync(*remote_, machine_.folder, group, files, tally_, observer_);
  }

  void choose(const qnn::Soc& soc) {
    if (soc_ && soc_->arch != 0 && soc.arch != 0 && soc.arch != soc_->arch)
      throw Error(Code::invalid_argument,
                  {.cause = cat("--target ", soc.name, " has Hexagon v", soc.arch, ", and the ", soc_->name,
                                " in ", remote_->name(), " has v", soc_->arch),
                   .remedy = "leave --target out"});
    soc_ = soc;
  }

  // For a chip that is not in our table.
  void ask_for_chip() {
    const std::vector<JsonField> npus = run_there("devices")["npus"].items();
    if (npus.empty()) {
      observer_.notice(cat(remote_->name(), " shows no NPU, so models will run on its CPU"));
      soc_.reset();
      return;
    }
    soc_ = {npus[0]["chip"].string(), static_cast<uint32_t>(npus[0]["soc_id"].integer(0)),
            static_cast<uint32_t>(npus[0]["arch"].integer(0, 999))};
    qnn::require_supported_arch(soc_->name, soc_->arch);
  }

  // What it prints besides comes back only if there is no report.
  JsonField run_there(const std::string& arguments) const {
    const std::vector<std::string> said =
        remote_->ask(cat("cd ", shell_word(machine_.folder), "; out=$(bin/sixfold ", arguments,
                         " --json 2> .deployed/log) || true; say \"$out\"; say $(tail -n 3 .deployed/log | "
                         "tr '*?[' '___')"),
                     "run sixfold");
    if (!said.at(0).starts_with('{'))
      throw Error(Code::device,
                  {.cause = cat("sixfold is on ", remote_->name(), ", but does not run there: ", said.back()),
                   .remedy = "give --to a folder where programs may run; the system must be Android 12, "
                             "Ubuntu 22.04, Debian 12 or later"});
    const std::string origin = cat("the report of ", remote_->name());
    JsonField report(Json::parse(said[0], origin, Code::device), origin, Code::device,
                     "use the tools of this release");
    if (const JsonField error = report["error"]; error.present())
      throw Error(Code::device, {.cause = cat("on ", remote_->name(), ", ", error["cause"].string()),
                                 .remedy = cat("there, ", error["remedy"].string())});
    return report;
  }

  const Observer& observer_;
  std::unique_ptr<Remote> remote_;
  Machine machine_;
  Files tools_;
  std::optional<qnn::Installation> libraries_;
  bool is_for_cpu_;
  std::optional<qnn::Soc> soc_;
  std::string bundle_;  // From the folder.
  Tally tally_;
};

}  // namespace

Json deploy(const Request& request, const FindBundle& find_bundle, const Observer& observer) {
  Deployment deployment(request, observer);
  deployment.stage_tools();
  if (find_bundle) deployment.stage(find_bundle(deployment.soc()));
  return deployment.check();
}

}  // namespace sixfold::deploy
