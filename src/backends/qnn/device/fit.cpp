#include "backends/qnn/device/fit.h"

#include <algorithm>
#include <cstdlib>
#include <limits>

namespace sixfold::qnn {
namespace {

// Patch releases read each other's binaries.
std::pair<long, long> release_of(const std::string& version) {
  char* rest = nullptr;
  const long major = std::strtol(version.c_str(), &rest, 10);
  return {major, *rest == '.' ? std::strtol(rest + 1, nullptr, 10) : 0};
}

uint32_t arch_of(const BinaryInfo& binary) {
  const auto socs = known_socs();
  const auto soc = std::ranges::find(socs, binary.soc_id, &Soc::id);
  return binary.arch == 0 && soc != socs.end() ? soc->arch : binary.arch;
}

[[noreturn]] void refuse(std::string cause, const NpuInfo& npu) {
  throw Error(Code::incompatible_bundle,
              {.cause = std::move(cause),
               .remedy = cat(
                   "run the checkpoint itself, which compiles it for this chip, or compile it with --target ",
                   target_for({npu.name, npu.soc_id, npu.arch}))});
}

}  // namespace

std::optional<Soc> find_soc_of_arch(uint32_t arch) {
  const auto socs = known_socs();
  const auto found = std::ranges::find(socs, arch, &Soc::arch);
  return found != socs.end() ? std::optional(*found) : std::nullopt;
}

std::string target_for(const Soc& soc) {
  // QNN gives one of these two to a chip that is not in its own table.
  const bool has_id = soc.id != 0 && soc.id != std::numeric_limits<int32_t>::max();
  return has_id ? soc.name : find_soc_of_arch(soc.arch).value_or(soc).name;
}

void require_fit(const Soc& target, const NpuInfo& npu) {
  if (target.arch == 0 || target.arch == npu.arch) return;
  const std::string chip = cat("this chip (", npu.name, ")");
  require_supported_arch(chip, npu.arch);
  throw Error(
      Code::invalid_argument,
      {.cause =
           cat("--target ", target.name, " is Hexagon v", target.arch, ", and ", chip, " has v", npu.arch),
       .remedy =
           "leave --target out to run the model here; 'sixfold compile' writes a bundle for another chip"});
}

bool is_later_release(const std::string& version, const std::string& other) {
  return release_of(version) > release_of(other);
}

void require_runtime_for(const BinaryInfo& binary, const Library& library, const Path& file) {
  if (!is_later_release(binary.qairt_version, library.version())) return;
  throw Error(
      Code::incompatible_bundle,
      {.cause = cat(file, " was compiled with QAIRT ", binary.qairt_version,
                    ", which is newer than the libraries here, ", library.version()),
       .remedy = "point --qnn-dir at libraries of that version, or compile the model again with these"});
}

void require_fit(const BinaryInfo& binary, const NpuInfo& npu, const Library& library, const Path& file) {
  const std::string chip = cat("this chip (", npu.name, ")");
  if (const uint32_t arch = arch_of(binary); arch != 0 && arch != npu.arch) {
    require_supported_arch(chip, npu.arch);
    refuse(cat(file, " was compiled for Hexagon v", arch,
               binary.soc_id != 0 ? cat(" (", name_of_soc(binary.soc_id), ")") : "", ", and ", chip, " has v",
               npu.arch),
           npu);
  }
  if (npu.vtcm_mb != 0 && binary.vtcm_mb() > npu.vtcm_mb)
    refuse(cat(file, " needs ", binary.vtcm_mb(), " MB of on-chip memory (VTCM), and ", chip, " has ",
               npu.vtcm_mb, " MB"),
           npu);
  require_runtime_for(binary, library, file);
}

}  // namespace sixfold::qnn
