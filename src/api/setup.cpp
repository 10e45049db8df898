// Getting Qualcomm's libraries, and staging everything on a device.

#include "setup/setup.h"

#include <algorithm>

#include "api/boundary.h"
#include "api/model_request.h"
#include "backends/qnn/device/fit.h"
#include "bundle/layout.h"
#include "compiler/child.h"
#include "compiler/source.h"
#include "deploy/deploy.h"

using namespace sixfold;
using namespace sixfold::api;

namespace {

setup::Request to_request(const sixfold_setup_options& given) {
  check_flags(given.flags, SIXFOLD_SETUP_NO_DOWNLOAD);
  setup::Request request{.from = or_empty(given.from),
                         .sha256 = std::string(or_empty(given.sha256)),
                         .may_fetch = (given.flags & SIXFOLD_SETUP_NO_DOWNLOAD) == 0};
  if (!or_empty(given.platform).empty()) request.platform = parse_platform(given.platform);
  if (!or_empty(given.qairt).empty()) request.qairt = setup::Version::parse(given.qairt);
  if (request.from.empty() && !request.sha256.empty()) fail_argument("`sha256` is given, and no file `from`");
  return request;
}

// As on the device itself, a chip that Qualcomm's compiler does not know gets the bundle of another of its
// arch.
void settle_for_known_chip(const qnn::Soc& soc, ModelRequest& request, const Observer& observer) {
  const std::optional<qnn::Soc> stand_in = qnn::find_soc_of_arch(soc.arch);
  if (!stand_in || std::ranges::count(qnn::known_socs(), request.soc, &qnn::Soc::name) > 0) return;
  const qnn::Target target = qnn_target(request.compile_options({}));
  try {
    if (check_soc_in_child(target, observer)["arch"].as_integer() == soc.arch) return;
  } catch (const Error& error) {
    if (error.code() == Code::cancelled) throw;
  }
  observer.notice(cat("Qualcomm's compiler does not know this chip, so it compiles for ", stand_in->name,
                      ", which has the same arch"));
  request.soc = stand_in->name;
}

Bundle bundle_for(const std::optional<qnn::Soc>& soc, std::string_view model, ModelRequest request,
                  const Observer& observer) {
  request.device = soc ? Device::npu : Device::cpu;
  request.soc = soc ? arch_name(soc->arch) : "";
  if (const auto location = locate_bundle(model, request.wish(), observer)) return Bundle(*location);
  if (request.context == auto_context)
    throw Error(
        Code::invalid_argument,
        {.cause = "--ctx auto goes by this machine's memory, not the device's", .remedy = "give a number"});
  request.soc = soc ? qnn::target_for(*soc) : "";
  if (soc) settle_for_known_chip(*soc, request, observer);
  return prepare_for_elsewhere(model, request.locate, request.compile_options(observer), observer);
}

}  // namespace

sixfold_status sixfold_qnn_licence_notice(char** notice) {
  return guard(notice, [] { return new_string(setup::licence_notice()); });
}

sixfold_status sixfold_qnn_install(const sixfold_callbacks* callbacks, char** folder) {
  return guard(folder,
               [&] { return new_string(setup::install({}, to_observer(callbacks))["qnn_dir"].as_string()); });
}

sixfold_status sixfold_qnn_setup(const sixfold_setup_options* options, const sixfold_callbacks* callbacks,
                                 char** report) {
  return guard(report, [&] {
    return new_report(setup::install(to_request(read_struct(options)), to_observer(callbacks)));
  });
}

sixfold_status sixfold_deploy(const char* model, const sixfold_model_options* model_options,
                              const sixfold_deploy_options* options, const sixfold_callbacks* callbacks,
                              char** report) {
  return guard(report, [&] {
    const sixfold_deploy_options given = read_struct(options);
    const ModelRequest request(model_options);
    const Observer observer = to_observer(callbacks);
    if (request.device && request.device != Device::cpu && request.device != Device::npu)
      throw Error(Code::invalid_argument,
                  {.cause = cat("a device has no ", name_of(*request.device), " to deploy for"),
                   .remedy = "leave --device out, or choose cpu"});
    const deploy::Request wanted{.ssh = std::string(or_empty(given.ssh)),
                                 .serial = std::string(or_empty(given.serial)),
                                 .tools = or_empty(given.tools),
                                 .folder = std::string(or_empty(given.folder)),
                                 .target = request.device == Device::cpu ? "cpu" : request.soc};
    if (!wanted.ssh.empty() && !wanted.serial.empty()) fail_argument("both `ssh` and `serial` are given");
    deploy::FindBundle find;
    if (!or_empty(model).empty()) {
      // A wrong name is refused before anything is copied.
      if (!names_bundles(model, observer)) locate_unmerged(model, observer, request.locate);
      find = [&](const std::optional<qnn::Soc>& soc) {
        if (!soc && request.device == Device::npu)
          throw Error(Code::device, {.cause = "--device npu was asked for, and the device shows no NPU",
                                     .remedy = "deploy with no model, and read what doctor says"});
        return bundle_for(soc, model, request, observer);
      };
    }
    return new_report(deploy::deploy(wanted, find, observer));
  });
}
