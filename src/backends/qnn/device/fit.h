#pragma once

// What QNN answers with a bare code, or with wrong results, is refused here before anything is loaded.

#include "backends/qnn/api/binary_info.h"
#include "backends/qnn/device/npus.h"
#include "backends/qnn/socs.h"

namespace sixfold::qnn {

bool is_later_release(const std::string& version, const std::string& other);  // Of QAIRT.

// The binary's QAIRT must be no newer than the libraries.
void require_runtime_for(const BinaryInfo& binary, const Library& library, const Path& file);

// That, the same arch, and no more VTCM than the chip has. Another SoC of the same arch will do.
void require_fit(const BinaryInfo& binary, const NpuInfo& npu, const Library& library, const Path& file);

// A chip that we know, whose binaries run on others of its arch.
std::optional<Soc> find_soc_of_arch(uint32_t arch);

// The --target with which another machine compiles for a chip, even one that has no id of its own.
std::string target_for(const Soc& soc);

// Refuses a --target whose bundle could not run on this NPU.
void require_fit(const Soc& target, const NpuInfo& npu);

}  // namespace sixfold::qnn
