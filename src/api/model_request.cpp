#include "api/model_request.h"

#include "api/boundary.h"

namespace sixfold::api {
namespace {

constexpr int64_t context_limit = int64_t{1} << 24;
constexpr int64_t memory_limit_mb = 10'000'000;
constexpr int64_t thread_limit = 1024;

[[noreturn]] void fail_option(std::string cause, std::string remedy) {
  throw Error(Code::invalid_argument, {.cause = std::move(cause), .remedy = std::move(remedy)});
}

[[noreturn]] void fail_not_implemented(std::string_view option, std::string_view remedy) {
  throw Error(Code::unsupported,
              {.cause = cat(option, " is not implemented in this version"), .remedy = std::string(remedy)});
}

std::optional<WeightFormat> parse_quant(std::string_view name) {
  constexpr std::string_view choices = "choose --quant w8 or f16";
  if (name.empty()) return std::nullopt;
  if (const auto format = parse_weight_format(name)) return format;
  if (name == "w4") fail_not_implemented("--quant w4", choices);
  fail_option(cat("there is no weight format called ", quote(name)), std::string(choices));
}

void check_activations(std::string_view name) {
  constexpr std::string_view choices = "choose --act f16, the default";
  if (name.empty() || name == "f16") return;
  if (name == "int16") fail_not_implemented("--act int16", choices);
  fail_option(cat("there is no activation format called ", quote(name)), std::string(choices));
}

int64_t in_range(int64_t value, int64_t limit, std::string_view option) {
  if (value >= 0 && value <= limit) return value;
  fail_option(cat(option, " is ", value), cat("choose a number from 1 to ", limit));
}

bool is_hexagon(Device device) { return device == Device::npu || device == Device::emulator; }

// A bundle's options were fixed when it was compiled.
void check_bundle_matches(const ModelRequest& request, const Bundle& bundle, const Observer& observer) {
  const std::string quant = bundle.manifest()["quant"].string();
  if (request.quant && name_of(*request.quant) != quant)
    throw Error(Code::incompatible_bundle,
                {.cause = cat("--quant ", name_of(*request.quant), " was asked for, but the bundle ",
                              bundle.folder(), " has ", quant, " weights"),
                 .remedy = "leave --quant out, or name the checkpoint instead of the bundle"});
  // A SoC has several names, so a difference is not certainly a mistake.
  const std::string target = bundle.manifest()["target"].string();
  if (!request.soc.empty() && request.soc != target)
    observer.notice(cat("--target does not change a bundle; this one was compiled for ", target));
}

}  // namespace

ModelRequest::ModelRequest(const sixfold_model_options* options) {
  const sixfold_model_options given = read_struct(options);
  device = parse_device(to_lower(or_empty(given.device)));
  quant = parse_quant(to_lower(or_empty(given.quant)));
  check_activations(to_lower(or_empty(given.activations)));
  context = in_range(given.context, context_limit, "--ctx");
  compile_memory_mb = in_range(given.compile_memory_mb, memory_limit_mb, "--compile-memory");
  load = {.threads = static_cast<int>(in_range(given.threads, thread_limit, "--threads")),
          .qnn_folder = or_empty(given.qnn_dir)};
  template_file = or_empty(given.template_file);

  const std::string target = to_lower(or_empty(given.target));
  if (target.empty()) return;
  if (device && (target == "cpu") == is_hexagon(*device))
    fail_option(cat("--target ", quote(target), " does not go with --device ", name_of(*device)),
                "a SoC goes with npu and emulator, and cpu with the others; leave one of the two out");
  if (target == "cpu") {
    device = device.value_or(Device::cpu);
  } else {
    soc = target;
  }
}

CompileOptions ModelRequest::compile_options() const {
  const Device chosen = device ? *device : soc.empty() ? default_device() : Device::npu;
  if (quant == WeightFormat::f32 && chosen != Device::reference)
    fail_option("--quant f32 is only for --device reference", "choose --quant w8 or f16");
  return {.device = chosen,
          .soc = soc,
          .quant = quant,
          .context = context,
          .memory_mb = compile_memory_mb,
          .load = load};
}

PreparedBundle ModelRequest::prepare(std::string_view model, const Observer& observer) const {
  if (is_bundle(model)) {
    Bundle bundle(model);
    check_bundle_matches(*this, bundle, observer);
    return {.bundle = std::move(bundle)};
  }
  const CompileOptions options = compile_options();
  if (options.device == Device::npu && default_device() != Device::npu)
    throw Error(Code::device,
                {.cause = "this machine has no Hexagon NPU",
                 .remedy = "choose --device cpu, or --device emulator to check the NPU's graphs "
                           "slowly; 'sixfold compile' writes a bundle for a device that has one"});
  return prepare_bundle(model, options, observer);
}

RunOptions ModelRequest::run_options(std::string_view model) const {
  if (is_bundle(model)) return {.device = device, .context = context, .load = load};
  return {.device = compile_options().device, .load = load};
}

}  // namespace sixfold::api
